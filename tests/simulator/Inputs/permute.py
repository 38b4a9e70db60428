"""The instructions that pick bytes and bits, against LLVM's folding of them, and NumPy."""

import re
import subprocess
import unittest

import numpy as np
from harness import TestCase, load, random, run, store


def draw_words():
    return random.integers(0, 2**32, 32, np.uint32)


def simulate(instruction, a, b, c, target="sm_80"):
    out = np.zeros(32, np.uint32)
    body = "".join(load(f"%{name}", f"%all_{name}", "%tid") for name in "abc")
    body += f"%x = {instruction} " + store("%x", "%out", "%tid")
    run(body, out=out, all_a=a, all_b=b, all_c=c, target=target)
    return out


def fold(intrinsic, operands, options, pattern):
    """What llc makes of the intrinsic on each three constants."""
    functions = [
        f"define i32 @f{i}() {{ %x = call i32 @{intrinsic}(i32 {a}, i32 {b}, i32 {c}) ret i32 %x }}"
        for i, (a, b, c) in enumerate(zip(*operands, strict=True))
    ]
    code = subprocess.check_output(["llc", *options], input="\n".join(functions), text=True)
    return [int(number, 0) % 2**32 for number in re.findall(pattern, code)]


class Permute(TestCase):
    def test_prmt(self):
        operands = draw_words(), draw_words(), draw_words()
        wanted = fold("llvm.nvvm.prmt", operands, ["-mtriple=nvptx64"], r"retval0\], (-?\d+)")
        self.equal(
            simulate("nvvm.prmt #nvvm.permute_mode<default> %c, %a, %b : i32", *operands), wanted
        )

    def test_v_perm(self):
        # The lowest byte is a plain one, and so llc prints each result as a literal.
        operands = draw_words(), draw_words(), draw_words() & np.uint32(0x0F0F0F07)
        options = ["-mtriple=amdgcn", "-mcpu=gfx942"]
        wanted = fold("llvm.amdgcn.perm", operands, options, r"v_mov_b32_e32 v0, (\S+)")
        call = 'llvm.call_intrinsic "llvm.amdgcn.perm"(%a, %b, %c) : (i32, i32, i32) -> i32'
        self.equal(simulate(call, *operands, target="gfx942"), wanted)

    def test_lop3(self):
        a, b, c = draw_words(), draw_words(), draw_words()
        for function in (lambda a, b, c: a & b ^ c), (lambda a, b, c: a & ~b | c & b):
            table = function(0xF0, 0xCC, 0xAA)
            text = f'"lop3.b32 $0, $1, $2, $3, {table:#x};", "=r,r,r,r"'
            call = f"llvm.inline_asm {text} %a, %b, %c : (i32, i32, i32) -> i32"
            self.equal(simulate(call, a, b, c), function(a, b, c))


unittest.main()
