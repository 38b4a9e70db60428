"""The summary of a function, and the kernels that are more than one product."""

import re
import unittest

from pages import INPUTS, MATMUL, VIEWS, PageTest

SOFTMAX = """
  %e = tensor.empty() : tensor<SHAPExf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<SHAPExf32>) outs(%e : tensor<SHAPExf32>)
    -> tensor<SHAPExf32>"""

ROWS = f"""func.func @f(%x: tensor<SHAPExf32>) -> tensor<SHAPExf32> {{ {SOFTMAX}
  return %y : tensor<SHAPExf32>
}}"""

MIXED = f"""func.func @f(%x: tensor<SHAPExf32>, %a: tensor<256x64xf16>, %b: tensor<64x512xf16>,
             %c: tensor<256x512xf32>) -> (tensor<SHAPExf32>, tensor<256x512xf32>) {{ {SOFTMAX}
  %d = linalg.matmul ins(%a, %b : tensor<256x64xf16>, tensor<64x512xf16>)
                     outs(%c : tensor<256x512xf32>) -> tensor<256x512xf32>
  return %y, %d : tensor<SHAPExf32>, tensor<256x512xf32>
}}""".replace("SHAPE", "4096x4096")

GATHER = """func.func @f(%table: tensor<65536x4096xf32>, %ids: tensor<8xi32>)
    -> tensor<8x4096xf32> {
  %e = tensor.empty() : tensor<8x4096xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
                       iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<8xi32>) outs(%e : tensor<8x4096xf32>) {
  ^bb0(%id: i32, %out: f32):
    %i = arith.index_cast %id : i32 to index
    %j = linalg.index 1 : index
    %value = tensor.extract %table[%i, %j] : tensor<65536x4096xf32>
    linalg.yield %value : f32
  } -> tensor<8x4096xf32>
  return %y : tensor<8x4096xf32>
}"""

CONVOLUTION = """func.func @f(%x: tensor<8x34x34x64xf16>, %w: tensor<3x3x64x128xf16>,
             %c: tensor<8x32x32x128xf32>) -> tensor<8x32x32x128xf32> {
  %y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<8x34x34x64xf16>, tensor<3x3x64x128xf16>)
                                outs(%c : tensor<8x32x32x128xf32>) -> tensor<8x32x32x128xf32>
  return %y : tensor<8x32x32x128xf32>
}"""

TWO_RESULTS = """func.func @f(%x: tensor<512x512xf32>, %start: tensor<512xf32>)
    -> (tensor<512xf32>, tensor<512xf32>) {
  %y:2 = linalg.reduce ins(%x, %x : tensor<512x512xf32>, tensor<512x512xf32>)
                       outs(%start, %start : tensor<512xf32>, tensor<512xf32>) dimensions = [1]
    (%a: f32, %b: f32, %low: f32, %high: f32) {
      %least = arith.minimumf %a, %low : f32
      %most = arith.maximumf %b, %high : f32
      linalg.yield %least, %most : f32, f32
    }
  return %y#0, %y#1 : tensor<512xf32>, tensor<512xf32>
}"""

CHOSEN = '#kernels [aria-selected="true"]'


class Functions(PageTest):
    def read(self, view):
        self.show(view)
        return self.browser.text("#view")

    def test_a_function_opens_on_its_slowest_kernel_of_any_kind(self):
        self.explain(self.write("f.mlir", MIXED))
        # 128 MiB at 3350 GB/s, and a product that is shorter than a launch.
        self.assertEqual(self.browser.text("#view h2"), "2 kernels, ≈ 42.1 µs in allestimate")
        self.assertEqual(
            sorted(row[2:] for row in self.rows("#kernels")),
            [
                "Product arg1 × arg2 to result1 ≈ 2 µs 5% The launch",
                "Reduction of arg0 to result0 ≈ 40.1 µs 95% Global memory",
            ],
        )
        self.assertIn("Reduction", self.browser.text(CHOSEN))
        self.assertRegex(self.browser.text("#kernel-summary"), "slowest by estimate.*Global memory")

    def test_a_row_chooses_the_kernel_of_every_view(self):
        self.explain(self.write("f.mlir", MIXED))
        self.browser.click("#kernels tbody tr", "Product")
        self.assertIn("The launch", self.browser.text(".verdict"))
        self.assertIn("Product", self.browser.text("#kernel-menu option:checked"))
        self.assertIn("along K", self.read("Tiles"))
        self.show("Summary")
        self.assertIn("Product", self.browser.text(CHOSEN))

    def test_the_keyboard_chooses_a_kernel(self):
        self.explain(self.write("f.mlir", MIXED))
        self.browser.focus("#view")
        self.browser.press("Tab")
        for key, number in [("Home", 1), ("ArrowDown", 2), ("ArrowDown", 2), ("ArrowUp", 1)]:
            self.browser.press(key)
            self.assertRegex(self.browser.text(CHOSEN), f"^{number} ")
            self.assertRegex(self.browser.text("#kernel-summary"), f"^Kernel {number},")
        self.browser.focus("#kernel-menu select")
        self.browser.press("End")
        self.assertRegex(self.browser.text(CHOSEN), "^2 ")

    def test_the_table_fits_a_narrow_page(self):
        self.explain(self.write("f.mlir", MIXED))
        self.browser.open(self.page, width=360)
        spare = "document.documentElement.clientWidth - document.documentElement.scrollWidth"
        self.assertEqual(self.browser.evaluate(spare), 0)

    def test_one_kernel_needs_no_table(self):
        self.explain(MATMUL)
        self.assertEqual(self.browser.texts("#kernels"), [])

    def test_a_gather_is_not_charged_its_whole_table(self):
        self.explain(self.write("f.mlir", GATHER))
        (row,) = (row for row in self.rows("#bounds") if row.startswith("Global memory"))
        self.assertLess(float(re.search(r"≈ ([\d.]+)", row)[1]), 0.1)

    def test_a_long_row_is_one_tile(self):
        self.explain(self.write("f.mlir", ROWS.replace("SHAPE", "4096x131072")))
        self.assertRegex(self.read("Tiles"), "^4,096 tiles of 1×131072 .*reduces register tiles")
        self.assertIn("partial results", self.read("Shared memory"))

    def test_a_convolution_is_an_implicit_gemm(self):
        self.explain(self.write("f.mlir", CONVOLUTION))
        self.assertRegex(self.read("Tiles"), "not stored in this shape.*8192×576")
        self.explain(MATMUL)
        self.assertNotIn("not stored", self.read("Tiles"))

    def test_a_chain_is_drawn_as_its_first_product(self):
        self.explain(INPUTS / "chain.mlir")
        self.assertNotRegex(self.read("Summary"), "past the result's edge|do not run ahead|Waiting")
        self.assertRegex(
            self.read("Tiles"),
            "rows by arg2, which gives result0: 4096×64.*arg1: 256×128.*the product: 4096×128",
        )
        self.show("Shared memory")
        self.assertRegex(self.rows("#buffers")[2], "^the product 64×128 f16")

    def test_a_product_whose_rows_are_reduced(self):
        self.explain(INPUTS / "row_sums.mlir")
        self.assertNotIn("past the result's edge", self.read("Summary"))
        self.assertIn("reduces its rows, which gives result0: 4096×1.", self.read("Tiles"))

    def test_every_result_is_named(self):
        self.explain(self.write("f.mlir", TWO_RESULTS))
        self.assertIn("also writes result1", self.read("Tiles"))

    def test_every_view_of_every_kind_draws_on_amd(self):
        texts = [MIXED, GATHER, CONVOLUTION, (INPUTS / "chain.mlir").read_text()]
        for text in texts:
            self.explain(self.write("f.mlir", text), target="gfx942")
            for view in VIEWS[1:]:
                self.assertNotRegex(self.read(view), "NaN|undefined|Infinity")


unittest.main()
