// Folds, evaluates, prints and parses launch-time expressions.

#include "runtime/bundle/Expr.h"

#include "runtime/launch/c/Arithmetic.h"
#include "support/Message.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <variant>

namespace heddle::runtime {
namespace {

using Op = Expr::Op;

/// How tightly an operator binds. `Call` is written `name(lhs, rhs)`.
enum Precedence { Comparison, Sum, Product, Call };

struct Syntax {
  Op op;
  std::string_view spelling;
  Precedence precedence;
};

/// In the order of `Op`.
constexpr Syntax kSyntax[] = {
    {Op::Add, "+", Sum},
    {Op::Mul, "*", Product},
    {Op::FloorDiv, "floordiv", Call},
    {Op::CeilDiv, "ceildiv", Call},
    {Op::Mod, "mod", Call},
    {Op::Min, "min", Call},
    {Op::Max, "max", Call},
    {Op::Equal, "==", Comparison},
    {Op::AtMost, "<=", Comparison},
};

#define HEDDLE_CHECK_ORDER(name)                                               \
  static_assert(static_cast<int>(Op::name) == launcher::k##name);
HEDDLE_OPERATORS(HEDDLE_CHECK_ORDER)

/// Nothing on an overflow or a division by zero.
std::optional<int64_t> apply(Op op, int64_t lhs, int64_t rhs) {
  int64_t result = compute(static_cast<launcher::Operator>(op), lhs, rhs);
  if (result == launcher::kUndefined)
    return std::nullopt;
  return result;
}

class Parser {
public:
  explicit Parser(std::string_view text) : text(text), rest(text) {}

  Expr parse() {
    Expr expr = parseInfix(Comparison);
    if (!rest.empty())
      failExpecting("an operator");
    return expr;
  }

private:
  /// Bounds the depth of the recursion, here and on the result.
  static constexpr int kMaxOperands = 1000;

  [[noreturn]] void failExpecting(std::string_view wanted) const {
    fail("expected ", wanted, " at column ", text.size() - rest.size() + 1,
         " of the expression '", text, "'");
  }

  bool accept(std::string_view token) {
    while (rest.starts_with(' '))
      rest.remove_prefix(1);
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      failExpecting(concat("'", token, "'"));
  }

  std::optional<Op> acceptOperator(int precedence) {
    for (const Syntax &syntax : kSyntax)
      if (syntax.precedence == precedence && accept(syntax.spelling))
        return syntax.op;
    return std::nullopt;
  }

  Expr parseInfix(int precedence) {
    if (precedence == Call)
      return parseOperand();
    Expr lhs = parseInfix(precedence + 1);
    while (true) {
      if (std::optional<Op> op = acceptOperator(precedence))
        lhs = Expr(*op, lhs, parseInfix(precedence + 1));
      else if (precedence == Sum && accept("-"))
        lhs = Expr(Op::Add, lhs, Expr(Op::Mul, parseInfix(Product), -1));
      else
        return lhs;
    }
  }

  Expr parseOperand() {
    if (++operands > kMaxOperands)
      fail("an expression may have at most ", kMaxOperands, " operands");
    if (accept("(")) {
      Expr inner = parseInfix(Comparison);
      expect(")");
      return inner;
    }

    int64_t value = 0;
    auto [end, error] =
        std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error == std::errc::result_out_of_range)
      failExpecting("a number of at most 64 bits");
    if (error == std::errc()) {
      rest.remove_prefix(end - rest.data());
      return value;
    }

    auto isInName = [](unsigned char c) {
      return std::isalnum(c) || c == '_' || c == '.';
    };
    std::string_view name(rest.begin(),
                          std::ranges::find_if_not(rest, isInName));
    if (name.empty())
      failExpecting("a number, a name or '('");
    rest.remove_prefix(name.size());
    return accept("(") ? parseCall(name) : Expr::name(name);
  }

  Expr parseCall(std::string_view name) {
    const auto *syntax = std::ranges::find(kSyntax, name, &Syntax::spelling);
    if (syntax == std::end(kSyntax))
      fail("the expression '", text, "' calls '", name,
           "'; the functions are floordiv, ceildiv, mod, min and max");
    Expr lhs = parseInfix(Comparison);
    expect(",");
    Expr rhs = parseInfix(Comparison);
    expect(")");
    return {syntax->op, lhs, rhs};
  }

  std::string_view text, rest;
  int operands = 0;
};

} // namespace

struct Expr::Node {
  /// With parentheses, if it binds less tightly than `context`.
  std::string str(int context) const;

  std::variant<int64_t, std::string, Operation> value;
};

std::string Expr::Node::str(int context) const {
  if (const auto *constant = std::get_if<int64_t>(&value))
    return std::to_string(*constant);
  if (const auto *name = std::get_if<std::string>(&value))
    return *name;

  const auto &[op, lhs, rhs] = std::get<Operation>(value);
  const Syntax &syntax = kSyntax[static_cast<int>(op)];
  if (syntax.precedence == Call)
    return concat(syntax.spelling, "(", lhs, ", ", rhs, ")");
  // Languages disagree on what `a <= b == c` means.
  std::string text = lhs.node->str(std::max(syntax.precedence, Sum));
  int64_t addend = op == Op::Add ? rhs.getConstant().value_or(0) : 0;
  if (addend < 0 && addend != INT64_MIN)
    text += concat(" - ", -addend);
  else
    text +=
        concat(" ", syntax.spelling, " ", rhs.node->str(syntax.precedence + 1));
  return syntax.precedence < context ? "(" + text + ")" : text;
}

Expr::Expr(int64_t value) : node(std::make_shared<Node>(Node{value})) {}

Expr::Expr(Op op, const Expr &lhs, const Expr &rhs) {
  // What cannot be folded is left for `evaluate` to report: the compiler builds
  // expressions where nothing may throw.
  std::optional<int64_t> folded;
  if (lhs.getConstant() && rhs.getConstant())
    folded = apply(op, *lhs.getConstant(), *rhs.getConstant());
  node = std::make_shared<Node>(folded ? Node{*folded}
                                       : Node{Operation{op, lhs, rhs}});
}

Expr Expr::name(std::string_view name) {
  Expr expr;
  expr.node = std::make_shared<Node>(Node{std::string(name)});
  return expr;
}

Expr Expr::parse(std::string_view text) { return Parser(text).parse(); }

std::string Expr::str() const { return node->str(Comparison); }

std::optional<int64_t> Expr::getConstant() const {
  if (const auto *constant = std::get_if<int64_t>(&node->value))
    return *constant;
  return std::nullopt;
}

std::optional<std::string> Expr::getName() const {
  if (const auto *name = std::get_if<std::string>(&node->value))
    return *name;
  return std::nullopt;
}

const Expr::Operation *Expr::getOperation() const {
  return std::get_if<Operation>(&node->value);
}

std::set<std::string> Expr::getNames() const {
  std::set<std::string> names;
  if (const Operation *operation = getOperation()) {
    names = operation->lhs.getNames();
    names.merge(operation->rhs.getNames());
  } else if (std::optional<std::string> name = getName()) {
    names.insert(*name);
  }
  return names;
}

int64_t Expr::evaluate(const Bindings &bindings) const {
  if (std::optional<int64_t> constant = getConstant())
    return *constant;
  if (std::optional<std::string> name = getName()) {
    auto binding = bindings.find(*name);
    if (binding == bindings.end())
      fail("the size '", *name, "' has no value");
    return binding->second;
  }
  const auto &[op, lhs, rhs] = std::get<Operation>(node->value);
  int64_t left = lhs.evaluate(bindings), right = rhs.evaluate(bindings);
  if (std::optional<int64_t> result = apply(op, left, right))
    return *result;
  fail("'", *this, "' ", right == 0 ? "divides by zero" : "overflows 64 bits",
       ": its operands are ", left, " and ", right);
}

bool Expr::operator==(const Expr &other) const {
  return node->value == other.node->value;
}

std::ostream &operator<<(std::ostream &out, const Expr &expr) {
  return out << expr.str();
}

} // namespace heddle::runtime
