"""Packed arguments, constants and results, against NumPy."""

import unittest

import numpy as np
from harness import VALUES, assert_same, check, draw, elementwise, heddle, random, run, tensor


def widen(element):
    return f"arith.{'extf' if 'f' in element else 'sitofp'} %x0 : {element} to f32"


def narrow(element):
    return f"arith.{'truncf' if 'f' in element else 'fptosi'} %x1 : f32 to {element}"


def both_ways(shape, element):
    body = f"%y0 = {widen(element)}\n%y1 = {narrow(element)}"
    return elementwise(shape, [element, "f32"], ["f32", element], body)


def pack(codes, bits):
    number = sum(int(code) << bits * i for i, code in enumerate(codes))
    return number.to_bytes(-(-len(codes) * bits // 8), "little")


class Shapes(unittest.TestCase):
    def compare(self, element, declared, shape):
        with self.subTest(element, shape=shape):
            x, y = draw(element, *shape), draw(element, *shape)
            found = run(both_ways(declared, element), x, np.float32(y), results=2)
            assert_same(found[0], np.float32(x))
            assert_same(found[1], y)

    def test_static(self):
        for element in VALUES:
            for shape in ([], [1], [0, 3], [3, 1, 5], [33, 301]):
                self.compare(element, shape, shape)
        self.compare("i4", [40, 512], [40, 512])

    def test_dynamic(self):
        for shape in ([7, 9], [5, 64], [3, 16], [0, 5], [5, 0]):
            self.compare("i4", ["?", "?"], shape)
        self.compare("i2", ["?", 3], [7, 3])
        self.compare("f4E2M1FN", [3, "?"], [3, 5])

    def test_heddle_check(self):
        for element in VALUES:
            check(both_ways([5, 7], element))
        check(both_ways(["?", "?"], "i4"), "--shape=arg0_0=5,arg0_1=7")

    def test_a_result_that_is_too_large_to_simulate_whole(self):
        check(both_ways([3001, 4001], "i2"))


class Uses(unittest.TestCase):
    def test_views_of_an_argument(self):
        x = draw("i4", 5, 7)
        payload = """
        func.func @f(%x: tensor<5x7xi4>)
            -> (tensor<5x7xi4>, tensor<7x5xi4>, tensor<2x3xi4>, tensor<35xi4>, tensor<6x10xi4>) {
          %empty = tensor.empty() : tensor<7x5xi4>
          %t = linalg.transpose ins(%x : tensor<5x7xi4>) outs(%empty : tensor<7x5xi4>)
              permutation = [1, 0]
          %s = tensor.extract_slice %x[1, 2] [2, 3] [3, 2] : tensor<5x7xi4> to tensor<2x3xi4>
          %c = tensor.collapse_shape %t [[0, 1]] : tensor<7x5xi4> into tensor<35xi4>
          %three = arith.constant 3 : i4
          %p = tensor.pad %x low[1, 1] high[0, 2] {
          ^bb0(%i: index, %j: index):
            tensor.yield %three : i4
          } : tensor<5x7xi4> to tensor<6x10xi4>
          return %x, %t, %s, %c, %p
              : tensor<5x7xi4>, tensor<7x5xi4>, tensor<2x3xi4>, tensor<35xi4>, tensor<6x10xi4>
        }"""
        wanted = x, x.T, x[1::3, 2::2], x.T.ravel(), np.pad(x, [(1, 0), (1, 2)], constant_values=3)
        for pair in zip(run(payload, x, results=5), wanted, strict=True):
            assert_same(*pair)
        check(payload)

    def test_gathers_store_no_unpacked_copy(self):
        payload = """
        func.func @f(%table: tensor<9x7xi4>, %ids: tensor<4xi32>, %at: index) -> tensor<4x7xi32> {
          %one = tensor.extract %table[%at, %at] : tensor<9x7xi4>
          %empty = tensor.empty() : tensor<4x7xi32>
          %r = linalg.generic {iterator_types = ["parallel", "parallel"],
              indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>]}
              ins(%ids : tensor<4xi32>) outs(%empty : tensor<4x7xi32>) {
          ^bb0(%id: i32, %old: i32):
            %row = arith.index_cast %id : i32 to index
            %column = linalg.index 1 : index
            %x = tensor.extract %table[%row, %column] : tensor<9x7xi4>
            %y = arith.xori %x, %one : i4
            %wide = arith.extsi %y : i4 to i32
            linalg.yield %wide : i32
          } -> tensor<4x7xi32>
          return %r : tensor<4x7xi32>
        }"""
        table, ids = draw("i4", 9, 7), np.int32([8, 1, 0, 3])
        assert_same(run(payload, table, ids, np.int64(3)), table[ids] ^ table[3, 3])
        tiles = heddle("compile", payload, options=["--emit=build"]).stdout
        self.assertEqual((tiles.count("tile.kernel"), tiles.count("tile.buffer")), (1, 0))
        done = heddle("run", payload, [table, ids + 1, np.int64(3)], ["--device", "sim"])
        self.assertIn("an index is out of range", done.stderr)

    def test_unpacking_asserts_nothing(self):
        tiles = heddle("compile", both_ways(["?", 5], "i4"), options=["--emit=build"]).stdout
        self.assertIn("arith.shrui", tiles)
        self.assertNotRegex(tiles, "cf.assert|tile.buffer")

    def test_a_memref_that_is_only_read(self):
        payload = """
        func.func @f(%x: memref<?x5xi4>, %y: memref<2x3xf32>) {
          %part = memref.subview %x[1, 1] [2, 3] [1, 1]
              : memref<?x5xi4> to memref<2x3xi4, strided<[5, 1], offset: 6>>
          linalg.copy ins(%part : memref<2x3xi4, strided<[5, 1], offset: 6>>)
              outs(%y : memref<2x3xf32>)
          return
        }"""
        x = draw("i4", 3, 5)
        assert_same(run(payload, x, np.zeros((2, 3))), np.float32(x[1:, 1:4]))

    def test_constants(self):
        for element, values in VALUES.items():
            codes = random.integers(0, len(values), 15)
            wanted, t = values[codes].reshape(3, 5), tensor([3, 5], element)
            packed, spread = pack(codes, 2 if element == "i2" else 4), pack(codes, 8)
            payload = f"""
            func.func @f() -> ({t}, {t}, {t}, {t}) {{
              %a = arith.constant dense<{wanted.tolist()}> : {t}
              %b = arith.constant dense_resource<packed> : {t}
              %c = arith.constant dense_resource<spread> : {t}
              %d = arith.constant dense<{values[-1]}> : {t}
              return %a, %b, %c, %d : {t}, {t}, {t}, {t}
            }}
            {{-# dialect_resources: {{builtin: {{
              packed: "0x01000000{packed.hex()}", spread: "0x01000000{spread.hex()}"
            }}}} #-}}"""
            *found, splat = run(payload, results=4)
            for each in found:
                assert_same(each, wanted)
            assert_same(splat, np.full((3, 5), values[-1]))
            check(payload)

    def test_between_kernels(self):
        for element, combine in (("i4", "maxsi"), ("f4E2M1FN", "maximumf")):
            x, y = tensor([37, 3], element), tensor([37], element)
            payload = f"""
            func.func @f(%x: {x}, %init: {y}) -> {y} {{
              %y = linalg.reduce {{arith.{combine}}} ins(%x : {x}) outs(%init : {y})
                  dimensions = [1]
              return %y : {y}
            }}"""
            x, init = draw(element, 37, 3), draw(element, 37)
            np.testing.assert_array_equal(run(payload, x, init), np.maximum(x.max(1), init))
            check(payload)


class Files(unittest.TestCase):
    def test_unsigned(self):
        for element, count in (("i4", 16), ("i2", 4)):
            body = f"%y0 = arith.extui %x0 : {element} to i8"
            x = np.arange(count, dtype="u1")
            assert_same(run(elementwise([count], [element], ["i8"], body), x), np.int8(x))

    def test_heddle_check_takes_files(self):
        done = heddle("check", both_ways(["?"], "i4"), [np.uint8([15, 0, 8])])
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_out_of_range(self):
        payload = both_ways([1], "i4")
        for x in (np.int8([8]), np.int8([-9]), np.uint8([16])):
            done = heddle("run", payload, [x, np.zeros(1)], ["--device", "sim"])
            self.assertIn(f"0.npy: it holds {x[0]}, which is not an i4; save one", done.stderr)


unittest.main()
