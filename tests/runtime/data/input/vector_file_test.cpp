#include "runtime/data/input/vector_file.hpp"

#include <fmt/format.h>

#include "runtime/base/little_endian.hpp"
#include "tests/fixtures/checks.hpp"
#include "tests/fixtures/fake_host.hpp"

namespace troupe::test {
namespace {

struct VectorFiles : FakeHost {
  /// Returns each vector of a file with these bytes as "NAME=A,B;".
  std::string vectors_in(const std::string& bytes, const std::string& path = "v") {
    disk.files[path] = bytes;
    std::string all;
    for (VectorFile file(disk, path); file.next();)
      all += fmt::format("{}={};", file.name(), fmt::join(file.values(), ","));
    return all;
  }
  std::string error_in(const std::string& bytes, const std::string& path = "v") {
    return error_of([&] { vectors_in(bytes, path); });
  }

  template <class Number>
  static std::string raw(std::initializer_list<Number> numbers) {
    std::string bytes;
    for (const Number number : numbers) append_number(bytes, number);
    return bytes;
  }
  static std::string npy(const std::string& type, const std::string& shape,
                         const std::string& fortran = "False") {
    const std::string header = fmt::format(
        "{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type, fortran, shape);
    return std::string("\x93NUMPY\x01\x00", 8) + raw({static_cast<uint16_t>(header.size())}) +
           header;
  }

  const std::string two = "a=0.5,-1;é=2,0;";
};

}  // namespace

TEST_CASE_FIXTURE(VectorFiles, "text and binary files of vectors give the same numbers") {
  CHECK(vectors_in("2 2\na 0.5 -1 \né 2 0 \n") == two);
  CHECK(vectors_in("\xef\xbb\xbf"
                   "a 0.5 -1\r\n\r\né 2e0 0") == two);
  for (const char* end : {"", "\n"})
    CHECK(vectors_in("2 2\na " + raw({0.5F, -1.0F}) + end + "é " + raw({2.0F, 0.0F}) + end) == two);
  CHECK(vectors_in("a 1 2\n. . . 3 4\nroute 66\t5\t6\n") == "a=1,2;. . .=3,4;route 66=5,6;");
}

TEST_CASE_FIXTURE(VectorFiles, "a NumPy matrix is named by its keys, or else by its rows") {
  const std::string floats = npy("<f4", "2, 2") + raw({0.5F, -1.0F, 2.0F, 0.0F});
  CHECK(vectors_in(floats, "m.npy") == "0=0.5,-1;1=2,0;");
  disk.files["m.keys.txt"] = "a\né\n";
  CHECK(vectors_in(floats, "m.npy") == two);
  CHECK(vectors_in(npy("<f8", "2, 2") + raw({0.5, -1.0, 2.0, 0.0}), "m.npy") == two);
  disk.files["m.keys.txt"] = "a\n";
  CHECK(error_in(floats, "m.npy") == Has{"m.keys.txt:2: the file must have one line for each"});
  disk.files["m.keys.txt"] = "a\nb\nc\n";
  CHECK(error_in(floats, "m.npy") == Has{"m.keys.txt:3: "});
}

TEST_CASE_FIXTURE(VectorFiles, "a bad file of vectors is refused with the place of the fault") {
  CHECK(error_in("2 2\na 1 2\nb 1\n") == Has{"v:3: the line should have a name and 2 numbers"});
  CHECK(error_in("1 2\na 1 2 3\n") == Has{"v:2: the line should have"});
  CHECK(error_in("a 1 2\nb 1 nan\n") == Has{R"(v:2: "nan" is not a finite number)"});
  CHECK(error_in("3 2\na 1 2\n") == Has{"announces 3 vectors, but the file has 1"});
  CHECK(error_in("1 2\na " + raw({0.5F})) == Has{"v: vector 1: the file ends within it"});
  CHECK(error_in(npy("<f4", "1, 1") + raw({NAN})) == Has{"vector 1: nan is not a finite"});
  for (const char* text : {"", "city,label\n", "1 99999999999\n"})
    CHECK(error_in(text) == Has{"v: it is not a file of vectors"});
  for (const std::string& header : {npy("<i4", "1, 2"), npy("<f4", "2,"), npy("<f4", ""),
                                    npy("<f4", "1, 2, 3"), npy("<f4", "1, 2", "True")})
    CHECK(error_in(header) == Has{"it is not a matrix of float32"});
}

}  // namespace troupe::test
