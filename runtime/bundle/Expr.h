// Integers that are known only at launch.
//
// A persistent grid over 128-row tiles of a dynamic M has
//
//     min(ceildiv(M, 128), multiprocessors)
//
// blocks. The manifest stores that text, and the launcher evaluates it.

#ifndef HEDDLE_RUNTIME_BUNDLE_EXPR_H
#define HEDDLE_RUNTIME_BUNDLE_EXPR_H

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace heddle::runtime {

/// The values of the names in expressions.
using Bindings = std::map<std::string, int64_t, std::less<>>;

/// The name that stands for the device's number of multiprocessors.
inline constexpr std::string_view kMultiprocessors = "multiprocessors";

class Expr {
public:
  /// Comparisons give 1 or 0. `Mod` has the sign of its divisor.
  enum class Op { Add, Mul, FloorDiv, CeilDiv, Mod, Min, Max, Equal, AtMost };
  struct Operation;

  Expr(int64_t value = 0);
  /// Folds if both operands are constant.
  Expr(Op op, const Expr &lhs, const Expr &rhs);
  static Expr name(std::string_view name);

  /// The inverse of `str`. Throws on malformed text.
  static Expr parse(std::string_view text);
  std::string str() const;

  std::optional<int64_t> getConstant() const;
  std::optional<std::string> getName() const;
  /// Null for a constant or a name.
  const Operation *getOperation() const;
  /// Every name that it uses.
  std::set<std::string> getNames() const;

  /// Throws on an unbound name, a division by zero or an overflow.
  int64_t evaluate(const Bindings &bindings) const;

  bool operator==(const Expr &other) const;

private:
  struct Node;
  std::shared_ptr<const Node> node;
};

struct Expr::Operation {
  bool operator==(const Operation &) const = default;

  Op op;
  Expr lhs, rhs;
};

std::ostream &operator<<(std::ostream &out, const Expr &expr);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_EXPR_H
