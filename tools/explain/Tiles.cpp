// Which block takes which tile, and when.

#include "runtime/bundle/Image.h"
#include "tools/explain/Pictures.h"
#include "tools/explain/Text.h"
#include "tools/explain/Visits.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace heddle::tile;
namespace json = llvm::json;

namespace heddle::explain {

static constexpr StringLiteral kSplitName = "a part of K";

void markSplitProducts(ModuleOp scheduled) {
  // `split_k` leaves a sum of the parts, at the place of their product.
  scheduled.walk([](linalg::ReduceOp sum) {
    Operation *parts = sum.getInputs()[0].getDefiningOp();
    if (!parts)
      return;
    auto name = StringAttr::get(sum.getContext(), kSplitName);
    parts->walk([&](linalg::GenericOp product) {
      if (product.getLoc() == sum.getLoc() && product.getNumReductionLoops())
        product->setLoc(NameLoc::get(name, product.getLoc()));
    });
  });
}

static bool isSplit(MmaOp product) {
  auto mark = dyn_cast<NameLoc>(product.getLoc());
  return mark && mark.getName() == kSplitName;
}

/// Each name has a mark if a row of the picture is a column in memory.
static json::Value getLabel(ArrayRef<GlobalAccess> accesses,
                            const runtime::Manifest &manifest) {
  std::map<int64_t, std::string> names;
  for (const GlobalAccess &access : accesses) {
    ViewAttr view = access.view;
    bool isTransposed = view.getMinorDim() == kRows &&
                        getConstant(view.getTileSize(kColumns)) != 1;
    names.try_emplace(view.getBuffer(),
                      listNames(access, manifest) + (isTransposed ? "ᵀ" : ""));
  }
  return toText(llvm::join(llvm::make_second_range(names), ", "));
}

/// Makes each visit's first batch its place along the whole of K. Returns the
/// length of a part.
static int64_t joinParts(MutableArrayRef<Visit> visits) {
  int64_t length = 0;
  for (const Visit &visit : visits)
    length = std::max(length, visit.depth[1]);
  for (Visit &visit : visits) {
    for (int64_t &end : visit.depth)
      end += visit.batch.front() * length;
    visit.batch.erase(visit.batch.begin());
  }
  return length;
}

/// Whether a view has more elements than its buffer, as a convolution's
/// overlapping patches do. A batch that only repeats a matrix does not count.
static bool isImplicit(BlockWalk &walk, ViewAttr view,
                       const runtime::Manifest &manifest,
                       const runtime::Bindings &bindings) {
  auto [rows, columns] = walk.getSize(view);
  double bytes =
      double(rows) * columns * getElementBytes(view.getElementType());
  for (unsigned dim = 0; dim + 2 < view.getRank(); ++dim)
    if (walk.get(view.getStrides().getResult(dim)) != 0)
      bytes *= walk.get(view.getSizes().getResult(dim));
  return bytes >
         runtime::ImageLayout(manifest.buffers[view.getBuffer()], bindings)
             .bytes;
}

static json::Value describeProduct(BlockWalk &walk, ViewAttr result,
                                   MutableArrayRef<Visit> visits,
                                   const runtime::Manifest &manifest,
                                   const runtime::Bindings &bindings) {
  SmallVector<MmaOp> products = collect<MmaOp>(walk.kernel);
  if (products.empty())
    return nullptr;
  std::array<SmallVector<GlobalAccess>, 2> sources;
  SmallVector<GlobalAccess> chained;
  for (MmaOp product : products) {
    if (comesFromProduct(product.getA())) {
      chained.append(findSources(product.getB()));
      continue;
    }
    sources[0].append(findSources(product.getA()));
    sources[1].append(findSources(product.getB()));
  }
  int64_t step = getTileShape(products[0].getA())[kColumns];
  int64_t depth =
      sources[0].empty() ? step : walk.getSize(sources[0][0].view)[kColumns];
  // With no loop along K, a visit takes all of it.
  for (Visit &visit : visits)
    if (visit.depth[1] == 0)
      visit.depth[1] = depth;
  int64_t parts = 1;
  if (isSplit(products[0]) && result.getRank() > 2) {
    parts = walk.get(result.getSizes().getResult(0));
    // Where the last part is short, the view has the whole of K already.
    if (joinParts(visits) >= depth)
      depth *= parts;
  }
  return json::Object{{"a", getLabel(sources[0], manifest)},
                      {"b", getLabel(sources[1], manifest)},
                      {"chained", getLabel(chained, manifest)},
                      {"isImplicit", parts == 1 && !sources[0].empty() &&
                                         isImplicit(walk, sources[0][0].view,
                                                    manifest, bindings)},
                      {"step", step},
                      {"depth", depth},
                      {"parts", parts}};
}

json::Value describeTiles(BlockWalk &walk, const runtime::Manifest &manifest,
                          const runtime::Bindings &bindings) {
  constexpr int64_t kMostVisits = 8192;
  std::optional<GlobalAccess> write = findFirstWrite(walk.kernel);
  if (!write || walk.blocks == 0)
    return nullptr;
  Coord shape = findTileShape(walk, *write);
  int64_t blocks = std::min(walk.blocks, kMostVisits);
  SmallVector<Visit> visits;
  for (int64_t block = 0; block < blocks; ++block)
    visits.append(
        listVisits(walk, block, kMostVisits / blocks, write->view, shape));
  json::Value product =
      describeProduct(walk, write->view, visits, manifest, bindings);
  json::Array rows;
  for (const Visit &visit : visits)
    rows.push_back(json::Array{visit.block, visit.turn, visit.first[kRows],
                               visit.first[kColumns], visit.depth[0],
                               visit.depth[1], json::Array(visit.batch)});
  return json::Object{{"result", getLabel(*write, manifest)},
                      {"size", json::Array(findTiledSize(walk, *write))},
                      {"resultSize", json::Array(walk.getSize(write->view))},
                      {"shape", json::Array(shape)},
                      {"product", std::move(product)},
                      {"visits", std::move(rows)}};
}

} // namespace heddle::explain
