#include "verify/simulator/Host.h"

#include "runtime/bundle/ElementType.h"

#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace heddle::simulator {

Expected<orc::JITTargetMachineBuilder> detectHost(CodeGenOptLevel level) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto host = orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host;
  host->setCodeGenOptLevel(level);
  // With these, LLVM rounds to bf16 by `vcvtneps2bf16`, which flushes
  // subnormals to zero.
  if (host->getTargetTriple().isX86())
    host->addFeatures({"-avx512bf16", "-avxneconvert"});
  return host;
}

/// An f16 and a bf16 return in the same register.
template <runtime::ElementType To, typename From>
static _Float16 narrow(From value) {
  _Float16 bits;
  runtime::storeElement(To, reinterpret_cast<std::byte *>(&bits), value);
  return bits;
}

orc::SymbolMap getRoundingFunctions(orc::MangleAndInterner mangle) {
  using enum runtime::ElementType;
  orc::SymbolMap symbols;
  auto define = [&](StringRef name, auto *function) {
    symbols[mangle(name)] = {orc::ExecutorAddr::fromPtr(function),
                             JITSymbolFlags::Exported};
  };
  define("__truncsfbf2", narrow<BF16, float>);
  define("__truncdfbf2", narrow<BF16, double>);
  define("__truncsfhf2", narrow<F16, float>);
  define("__truncdfhf2", narrow<F16, double>);
  return symbols;
}

} // namespace heddle::simulator
