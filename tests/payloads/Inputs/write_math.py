"""Prints a function for each math op, which applies it to 4,096 values from a range."""

# The ranges reach where an approximation is likely to saturate, overflow or lose its precision.
RANGES = {
    "absf": (-8, 8),
    "ceil": (-8, 8),
    "floor": (-8, 8),
    "round": (-8, 8),
    "roundeven": (-8, 8),
    "trunc": (-8, 8),
    "sqrt": (0, 1000),
    "rsqrt": (0.001, 1000),
    "cbrt": (-1000, 1000),
    "exp": (-80, 88),
    "exp2": (-120, 127),
    "expm1": (-20, 20),
    "log": (0.001, 1000),
    "log2": (0.001, 1000),
    "log10": (0.001, 1000),
    "log1p": (-0.999, 100),
    "erf": (-6, 6),
    "erfc": (-6, 12),
    "tanh": (-12, 12),
    "atan": (-50, 50),
    "sin": (-100, 100),
    "cos": (-100, 100),
    "tan": (-100, 100),
    "asin": (-1, 1),
    "acos": (-1, 1),
    "sinh": (-89, 89),
    "cosh": (-89, 89),
    "asinh": (-1e4, 1e4),
    "acosh": (1, 1e4),
    "atanh": (-1, 1),
}


def write(name: str, first: float, last: float, element: str, op: str) -> None:
    tensor = f"tensor<4096x{element}>"
    convert = "arith.bitcast" if element == "f32" else "arith.truncf"
    print(f"""
func.func @{name}() -> {tensor} {{
  %first = arith.constant {first:.9e} : f32
  %step = arith.constant {(last - first) / 4096:.9e} : f32
  %real = arith.constant 2.5 : {element}
  %whole = arith.constant 3 : i32
  %empty = tensor.empty() : {tensor}
  %r = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
      outs(%empty : {tensor}) {{
  ^bb0(%unused: {element}):
    %index = linalg.index 0 : index
    %integer = arith.index_cast %index : index to i32
    %float = arith.sitofp %integer : i32 to f32
    %wide = math.fma %float, %step, %first : f32
    %x = {convert} %wide : f32 to {element}
    %y = math.{op}
    linalg.yield %y : {element}
  }} -> {tensor}
  return %r : {tensor}
}}""")


for name, (first, last) in RANGES.items():
    write(name, first, last, "f32", f"{name} %x : f32")
write("powf", 0.001, 100, "f32", "powf %x, %real : f32")
write("fpowi", -100, 100, "f32", "fpowi %x, %whole : f32, i32")
write("atan2", -100, 100, "f32", "atan2 %real, %x : f32")
write("clampf", -8, 8, "f32", "clampf %real to [%first, %x] : f32")
write("copysign", -8, 8, "f32", "copysign %real, %x : f32")
write("exp_f16", -20, 11, "f16", "exp %x : f16")
write("tanh_bf16", -6, 6, "bf16", "tanh %x : bf16")
