"""The rows of attention.tsv, and the linalg payload of each.

A payload is attention as it is defined, with the whole matrix of scores, in f32. Only the
probabilities are rounded, for the second product.
"""

from dataclasses import dataclass
from pathlib import Path

from trial.linalg import Function
from trial.tsv import NAMES, SIZE, SIZE_OR_NONE, check_cells, read_tsv


@dataclass(frozen=True)
class Attention:
    """Q and the result are batch by heads by queries by head_size, and K and V alike."""

    group: str
    name: str
    element: str
    batch: int
    heads: int
    # Those of K and V. Each serves a run of Q's.
    kv_heads: int
    head_size: int
    queries: int
    keys: int
    # A query sees so many keys, up to its own. With none, it sees them all.
    window: int | None
    # A score s becomes cap * tanh(s / cap).
    cap: int | None
    # With pages of so many keys, K and V are pages by keys by kv_heads by head_size, and a fourth
    # input lists the pages of each sequence.
    page: int | None

    @property
    def is_decoding(self) -> bool:
        return self.queries == 1

    @property
    def is_causal(self) -> bool:
        """Whether a query sees all the keys up to its own, and no others."""
        return self.window is not None and self.window >= self.keys

    @property
    def scale(self) -> float:
        return float(self.head_size**-0.5)

    @property
    def description(self) -> str:
        heads = f"{self.heads}" + f"/{self.kv_heads}" * (self.kv_heads != self.heads)
        words = [f"{self.batch}×{heads}×{self.queries}×{self.head_size} {self.element}"]
        words += [f"{self.keys} keys"] if self.keys != self.queries else []
        words += ["causal" if self.is_causal else f"window {self.window}"] if self.window else []
        words += [f"cap {self.cap}"] if self.cap else []
        words += [f"pages of {self.page}"] if self.page else []
        return ", ".join(words)

    @property
    def operations(self) -> int | None:
        """Of the two products, for the scores that are not masked. Decoding only moves bytes."""
        if self.is_decoding:
            return None
        scores = self.queries * self.keys
        if self.window:
            scores = sum(min(query + 1, self.window) for query in range(self.queries))
        return 4 * self.batch * self.heads * scores * self.head_size

    def _mask(self, f: Function, scores: str) -> str:
        body = [
            "%query = linalg.index 3 : index",
            "%key = linalg.index 4 : index",
            "%past = arith.cmpi sle, %key, %query : index",
        ]
        if not self.is_causal:
            body += [
                f"%window = arith.constant {self.window} : index",
                "%age = arith.subi %query, %key : index",
                "%near = arith.cmpi slt, %age, %window : index",
                "%seen = arith.andi %past, %near : i1",
            ]
        body += [
            "%never = arith.constant 0xFF800000 : f32",
            f"%y = arith.select {'%past' if self.is_causal else '%seen'}, %a, %never : f32",
        ]
        return f.map([scores], body)

    def _gather(self, f: Function, cache: str, table: str) -> str:
        body = [
            "%page = arith.index_cast %a : i64 to index",
            *(f"%{x} = linalg.index {n} : index" for n, x in enumerate(("key", "head", "d"), 2)),
            f"%y = tensor.extract {cache}[%page, %key, %head, %d] : {f.get_type(cache)}",
        ]
        empty = f.add("bt" + f.values[cache][0][1:], self.element, "tensor.empty() :")
        return f.reshape(f.generic([table], empty, body), j="ts")

    def payload(self) -> str:
        """Head h is the rth of those that share head g of K and V. Query i meets key j."""
        sizes = {"b": self.batch, "h": self.heads, "g": self.kv_heads, "i": self.queries}
        sizes |= {"r": self.heads // self.kv_heads, "j": self.keys}
        f = Function(sizes | dict.fromkeys("de", self.head_size))
        q = f.reshape(f.take("q", "bhid", self.element), h="gr")
        if self.page:
            pages = self.keys // self.page
            f.sizes |= {"p": self.batch * pages, "t": pages, "s": self.page}
            caches = f.take("k", "psgd", self.element), f.take("v", "psge", self.element)
            table = f.take("table", "bt", "i64")
            k, v = (self._gather(f, cache, table) for cache in caches)
        else:
            k, v = f.take("k", "bgjd", self.element), f.take("v", "bgje", self.element)

        scores = f.apply_with("arith.mulf", f.contract(q, k, "bgrij"), self.scale)
        if self.cap:
            squashed = f.apply("math.tanh", f.apply_with("arith.divf", scores, self.cap))
            scores = f.apply_with("arith.mulf", squashed, self.cap)
        if self.window:
            scores = self._mask(f, scores)
        sums = f.contract(f.convert(f.softmax(scores), self.element), v, "bgrie")
        return f.write(self.name, f.reshape(f.convert(sums, self.element), h="gr"))


_SIZES = ("batch", "heads", "kv_heads", "head_size", "queries", "keys")
_OPTIONS = ("window", "cap", "page")
_COLUMNS = {
    **NAMES,
    "type": ("f16|bf16", "f16 or bf16"),
    **dict.fromkeys(_SIZES, SIZE),
    **dict.fromkeys(_OPTIONS, SIZE_OR_NONE),
}


def _parse_attention(cells: dict[str, str]) -> Attention:
    check_cells(cells, _COLUMNS)
    sizes = {column: int(cells[column]) for column in _SIZES}
    window, cap, page = (None if cells[each] == "-" else int(cells[each]) for each in _OPTIONS)
    row = Attention(
        cells["group"], cells["name"], cells["type"], **sizes, window=window, cap=cap, page=page
    )
    if row.heads % row.kv_heads:
        raise ValueError("'heads' must be a multiple of 'kv_heads'")
    if window and row.queries != row.keys:
        raise ValueError("a 'window' needs as many 'queries' as 'keys'")
    if page and (row.keys % page or not row.is_decoding):
        raise ValueError("a 'page' needs one query, and 'keys' that fill whole pages")
    return row


def read_attention(path: Path) -> list[Attention]:
    return read_tsv(path, _COLUMNS, _parse_attention)
