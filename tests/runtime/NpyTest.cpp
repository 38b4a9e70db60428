// Reading and writing .npy files. Those in Inputs/npy were saved by NumPy.

#include "runtime/bundle/Npy.h"
#include "support/File.h"
#include "tests/runtime/Fixtures.h"

#include <cmath>

namespace heddle::testing {
namespace {

std::string getPath(const std::string &name) {
  return "tests/runtime/Inputs/npy/" + name + ".npy";
}

std::string makeNpy(const std::string &descriptor, const std::string &shape,
                    const std::string &elements) {
  std::string header = "{'descr': " + descriptor +
                       ", 'fortran_order': False, 'shape': " + shape + "}";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) +
         '\0' + header + elements;
}

/// Each holds `arange(24).reshape(2, 3, 4)`.
const std::vector<std::string> kSaved = {
    "f32", "version2", "version3",      "fortran", "big-endian-fortran-f64",
    "f16", "i64",      "big-endian-u16"};

Array getRange(ElementType type) {
  Array array(type, {2, 3, 4});
  for (int i = 0; i < 24; ++i)
    array.set(i, i);
  return array;
}

TEST(Npy, ReadsEveryWayOfSavingAsEveryType) {
  for (const std::string &name : kSaved)
    for (ElementType type : {F16, BF16, F32, F64, I8, I64}) {
      Array array = readNpy(getPath(name), type);
      EXPECT_THAT(array.shape, ElementsAre(2, 3, 4));
      EXPECT_EQ(array.bytes, getRange(type).bytes)
          << name << " as " << getName(type);
    }
}

TEST(Npy, HoldsOneNarrowIntegerInEachElement) {
  auto read = [](const std::string &name, const std::string &bytes,
                 ElementType type) {
    return parseNpy(makeNpy("'|" + name + "'", "(2,)", bytes), type);
  };
  EXPECT_THAT(getValues(read("i1", "\xf8\x07", I4)), ElementsAre(-8, 7));
  EXPECT_THAT(getValues(read("u1", "\x08\x0f", I4)), ElementsAre(-8, -1));
  EXPECT_THAT(getValues(read("V1", "\x01\x03", I2)), ElementsAre(1, -1));
  EXPECT_ERROR(read("i1", "\x01\x08", I4), "holds 8, which is not an i4");
  EXPECT_ERROR(read("i1", "\x01\xfd", I2), "an int8 from -2 to 1");
  EXPECT_ERROR(read("u1", "\x01\x10", I4), "holds 16");
  EXPECT_ERROR(read("u1", "\x01\x04", I2), "a uint8 from 0 to 3");
  EXPECT_EQ(printNpy(makeArray(I4, {2}, {-8, 7})),
            printNpy(makeArray(I8, {2}, {-8, 7})));
}

TEST(Npy, DoesNotTakeTheBitsOfMicroscalingFloatsForValues) {
  auto read = [](ElementType from, double value, ElementType type) {
    return parseNpy(printNpy(makeArray(from, {}, {value})), type).get(0);
  };
  EXPECT_EQ(read(I8, 6, F4E2M1FN), 6);
  EXPECT_EQ(read(F32, 5, F4E2M1FN), 4);
  EXPECT_EQ(read(F32, 127, F8E8M0FNU), 128);
  EXPECT_ERROR(read(I8, 5, F4E2M1FN), "as a float, not its bits");
  EXPECT_ERROR(read(I8, 127, F8E8M0FNU), "as a float, not its bits");
  EXPECT_ERROR(read(F32, NAN, F4E2M1FN), "which is not an f4E2M1FN");
  EXPECT_ERROR(read(F32, 0, F8E8M0FNU), "which is not an f8E8M0FNU");
}

TEST(Npy, WritesTheBytesThatNumpyDoes) {
  EXPECT_EQ(printNpy(getRange(F32)), readFile(getPath("f32")));
  EXPECT_EQ(printNpy(getRange(F16)), readFile(getPath("f16")));
  EXPECT_EQ(printNpy(getRange(I64)), readFile(getPath("i64")));
}

TEST(Npy, WritesFloatsThatNumpyLacksAsF32) {
  for (ElementType type : {BF16, F8E4M3FN, F8E5M2FNUZ})
    EXPECT_EQ(printNpy(makeArray(type, {2}, {1.5, -3})),
              printNpy(makeArray(F32, {2}, {1.5, -3})));
}

TEST(Npy, KeepsShapesOfAnyRank) {
  for (const auto &shape : {std::vector<int64_t>{}, {1}, {3, 0}})
    EXPECT_EQ(parseNpy(printNpy(Array(I1, shape)), I1).shape, shape);
  EXPECT_THAT(printNpy(Array(I1, {5})), HasSubstr("'shape': (5,)"));
}

TEST(Npy, RoundsFloatsOnceAndNeverRoundsIntegers) {
  // By way of f32, this would be a tie, and would round down.
  std::string nearTie = printNpy(makeArray(F64, {}, {1 + 0x1p-11 + 0x1p-40}));
  EXPECT_EQ(parseNpy(nearTie, F16).get(0), 1 + 0x1p-10);
  EXPECT_ERROR(parseNpy(printNpy(makeArray(F32, {}, {1.5})), I32),
               "it holds 1.5, which is not an i32");
  EXPECT_ERROR(parseNpy(makeNpy("'<u2'", "()", "\x01\x01"), I8),
               "it holds 257");
}

TEST(Npy, TakesTheBitsOfAnUnsignedIntegerOfTheSameWidth) {
  EXPECT_EQ(parseNpy(makeNpy("'|u1'", "()", "\xff"), I8).get(0), -1);
  EXPECT_EQ(parseNpy(makeNpy("'|u1'", "()", "\xff"), I32).get(0), 255);
  EXPECT_ERROR(parseNpy(makeNpy("'|u1'", "()", "\xff"), I1), "it holds 255");

  std::string large = "\x01\x02\x03\x04\x05\x06\x07\x08";
  EXPECT_EQ(parseNpy(makeNpy("'<u8'", "()", large), I64).bytes[0],
            std::byte{1});
  EXPECT_EQ(
      parseNpy(makeNpy("'<u8'", "()", std::string(8, '\xff')), I64).get(0), -1);
}

TEST(Npy, TakesPlainBytesOnlyForFloatsThatNumpyLacks) {
  std::string file = makeNpy("'<V2'", "(1L,)", "\xc0\x3f");
  EXPECT_EQ(parseNpy(file, BF16).get(0), 1.5);
  EXPECT_ERROR(parseNpy(file, F16), "'<V2', which do not convert to f16");
}

TEST(Npy, NamesWhatIsWrong) {
  EXPECT_ERROR(readNpy(std::string(kStoredBundle) + "/matmul.ptx", F32),
               "matmul.ptx: it is not an .npy file");
  EXPECT_ERROR(parseNpy("\x93NUMPY\4 ", F32), "format version is 4");
  EXPECT_ERROR(parseNpy(readFile(getPath("f32")).substr(0, 40), F32),
               "header is cut short");
  EXPECT_ERROR(parseNpy(makeNpy("'<f4'", "(2, 3)", "1234"), F32),
               "[2, 3] of '<f4' takes 24 bytes, but it has 4");
  EXPECT_ERROR(parseNpy(makeNpy("'<f4'", "(1000000000000,)", ""), F32),
               "but it has 0");
  EXPECT_ERROR(parseNpy(makeNpy("'<f4'", "(-1,)", ""), F32), "expected a size");
  EXPECT_ERROR(parseNpy(makeNpy("'<c8'", "(0,)", ""), F32), "'<c8'");
  EXPECT_ERROR(parseNpy(makeNpy("[('x', '<f4')]", "(0,)", ""), F32), "records");
}

TEST(Npy, ADamagedFileIsRefusedOrHasAllItsElements) {
  std::mt19937 random(1);
  int accepted = 0;
  for (const std::string &name : kSaved) {
    std::string saved = readFile(getPath(name));
    for (int i = 0; i < 4000; ++i) {
      std::string file =
          mutate(saved, random,
                 {"0", "1", "8", "16", "99999999999", "V", "u", "True"});
      // Damage that keeps the length gets past the reader's first tests.
      file.resize(i % 2 ? saved.size() : file.size());
      try {
        Array array = parseNpy(file, static_cast<ElementType>(random() % 13));
        ASSERT_LE(array.size(), std::ssize(file));
        ++accepted;
      } catch (const Error &error) {
        ASSERT_STRNE(error.what(), "");
      }
    }
  }
  EXPECT_GT(accepted, 2000);
}

} // namespace
} // namespace heddle::testing
