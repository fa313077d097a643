// The files in these tests are packed by the programs that users have: bzip2, xz, zip and tar.

#include "runtime/data/codecs/decompress.hpp"
#include "runtime/data/codecs/recordio_chunk.hpp"
#include "runtime/data/codecs/text_encoding.hpp"
#include "tests/fixtures/fake_host.hpp"
#include "tests/fixtures/workspace.hpp"

namespace troupe::test {
namespace {

struct Archives : Workspace {
  Archives() { write("rows", rows); }

  std::unique_ptr<Source> source_of(const std::string& file) {
    disk.files["part"] = file;
    return disk.open("part", 0);
  }
  std::string content(const std::string& file, Headers headers = Headers::kNone) {
    return decompress(source_of(file), "part", headers)->read_up_to(SIZE_MAX);
  }
  std::string refusal(const std::string& file, Headers headers = Headers::kNone) {
    return error_of([&] { content(file, headers); });
  }
  /// Returns a tar archive of two members, which are called a and b.
  std::string tar_of(const std::string& a, const std::string& b) {
    write("a", a);
    write("b", b);
    return output("tar -c a b");
  }

  std::string rows = WordRows(300).text;
  MemoryDisk disk;
};

}  // namespace

TEST_CASE_FIXTURE(Archives,
                  "every kind of packed file gives its content however the bytes arrive") {
  for (const char* pack :
       {"bzip2 -1 < rows", "bzip2 -5 < rows", "bzip2 -9 < rows", "xz -0 < rows", "xz -T2 < rows",
        "zip -q - rows | cat", "zip -q - - < rows | cat", "zip -q -0 0.zip rows; cat 0.zip",
        "zip -q -fz 64.zip rows; cat 64.zip", "zip -q -Z bzip2 b.zip rows; cat b.zip",
        "tar -c rows", "tar -c --format=pax ./rows", "tar -c --format=ustar rows", "tar -cz rows",
        "tar -cj rows", "tar -cJ rows", "gzip -k rows; tar -cz rows.gz | zip -q - - | cat"}) {
    INFO(pack);
    const std::string file = output(pack);
    for (const size_t read_size : {size_t{1}, size_t{700}, SIZE_MAX}) {
      disk.read_size = read_size;
      CHECK(content(file) == rows);
      CHECK_FALSE(can_be_read_from_middle(*source_of(file)));
    }
  }
  CHECK(content(zstd(output("tar -c rows"))) == rows);
  CHECK(can_be_read_from_middle(*source_of(rows)));
}

TEST_CASE_FIXTURE(Archives, "a packed file may be far larger than any buffer") {
  write("rows", rows = criteo_rows(20'000));
  for (const char* pack : {"bzip2 -1 < rows", "zip -q -0 - rows | cat", "tar -c rows"})
    CHECK((content(output(pack)) == rows));
}

TEST_CASE_FIXTURE(Archives, "concatenated bzip2 and xz streams are all read, even empty ones") {
  CHECK(content(output("bzip2 < /dev/null; bzip2 < rows; bzip2 -1 < rows")) == rows + rows);
  CHECK(content(output("xz -0 < /dev/null; xz -0 < rows; xz -0 < rows")) == rows + rows);
  CHECK(content(output("bzip2 < /dev/null")).empty());
  CHECK(content(output("xz -0 < /dev/null")).empty());
}

TEST_CASE_FIXTURE(Archives, "text that starts like a packed file is text") {
  for (const std::string& text : {std::string("BZh9 is a word\n"), std::string("PK,name\n1,a\n"),
                                  std::string(257, 'a') + "ustar  and more\n"}) {
    CHECK(content(text) == text);
  }
}

TEST_CASE_FIXTURE(Archives, "a packed file cut at any byte is an error that names it") {
  output("head -n 9 rows > a; tail -n 9 rows > b");
  for (const char* pack : {"bzip2 < a", "xz -0 < a", "zip -q - a b | cat",
                           "zip -q z.zip a b; cat z.zip", "tar -cz a b", "tar -cj a b"}) {
    const std::string file = output(pack);
    for (size_t size = 10; size < file.size(); ++size) {
      INFO(pack, " cut to ", size);
      const std::string error = refusal(file.substr(0, size));
      REQUIRE(error == Has{"part: the "});
      REQUIRE(error == Has{"truncated or damaged"});
    }
  }
  // Each member takes two blocks of 512 bytes, and a fifth block marks the end.
  const std::string tar = output("tar -c a b");
  for (size_t size = 272; size < size_t{5} * 512; size += 16)
    REQUIRE(refusal(tar.substr(0, size)) == Has{"part: the archive is truncated"});
}

TEST_CASE_FIXTURE(Archives, "a changed bit in a bzip2, xz or zip file never gives other text") {
  const std::string text = output("head -n 9 rows | tee a; tail -n 9 rows | tee b");
  for (const char* pack : {"cat a b | bzip2", "cat a b | xz -0", "zip -q z.zip a b; cat z.zip"}) {
    const std::string whole = output(pack);
    for (size_t at = 10; at < whole.size(); ++at) {
      INFO(pack, " changed at ", at);
      std::string file = whole;
      file[at] ^= 4;
      std::string read = text;
      error_of([&] { read = content(file); });
      REQUIRE(read == text);
    }
  }
}

TEST_CASE_FIXTURE(Archives, "bytes after the end of a packed file are never dropped silently") {
  for (const char* pack : {"bzip2 < rows; cat rows", "bzip2 < rows; printf BZh9",
                           "xz -0 < rows; cat rows", "tar -c rows; tar -c rows"}) {
    CHECK(refusal(output(pack)) == Has{"truncated or damaged"});
  }
}

TEST_CASE_FIXTURE(Archives, "an archive gives its data members in turn, and nothing else") {
  output(R"(mkdir -p d/day d/_logs __MACOSX/d
    printf '1 a\n2 b' > d/day/1; printf '3 c\n' > d/día; : > d/empty; printf '4 d' > d/license.csv
    for name in d/README.txt d/LICENSE d/notes.md d/_SUCCESS d/.DS_Store d/_logs/x d/2._COPYING_ \
      __MACOSX/d/x; do echo other > $name; done
    ln -s day/1 d/latest)");
  const std::string text = "1 a\n2 b\n3 c\n4 d";
  CHECK(content(output("tar -c --sort=name d __MACOSX")) == text);
  CHECK(content(output("tar -c --sort=name --format=pax ./d")) == text);
  CHECK(content(output("rm d/latest; find d __MACOSX | LC_ALL=C sort | zip -q -@ z; cat z.zip")) ==
        text);
  CHECK(refusal(output("tar -c d/README.txt d/empty")) == Has{"part: the archive holds no data"});
}

TEST_CASE_FIXTURE(Archives, "the tables in an archive must start with the same line") {
  CHECK(content(tar_of("x,y\r\n1,2", "\xef\xbb\xbfx,y\n3,4\n"), Headers::kSame) ==
        "x,y\r\n1,2\n\xef\xbb\xbfx,y\n3,4\n");
  CHECK(content(tar_of("{\"x\":1}\n", "{\"y\":2}\n"), Headers::kSame) == "{\"x\":1}\n{\"y\":2}\n");
  const std::string error = refusal(tar_of("x,y\n1,2\n", "y,x\n3,4\n"), Headers::kSame);
  CHECK(error == Has{R"(the members "a" and "b" cannot be one input)"});
  CHECK(error == Has{R"(one starts with "x,y", and the other with "y,x")"});
  CHECK(error == Has{R"(--pipe 'tar -xOf "$TROUPE_FILE" MEMBER')"});
  CHECK(refusal(output("zip -q - a b | cat"), Headers::kSame) == Has{"unzip -p"});
  CHECK(refusal(output("tar -c a b")) == "no error");
}

TEST_CASE_FIXTURE(Archives, "members are joined only if they are written in the same way") {
  const std::string wide = output(R"(printf 'x\n1' | iconv -f UTF-8 -t UTF-16)");
  CHECK(as_utf8_lines(decompress(source_of(tar_of(wide, wide)), "part", Headers::kSame), "part")
            ->read_up_to(99) == "x\n1\n\xef\xbb\xbfx\n1");
  CHECK(refusal(tar_of("x\n1\n", wide)) == Has{"different encodings"});
  CHECK(refusal(tar_of("x\n1\n", "x\r1\r")) == Has{"lines end in different ways"});

  const std::string chunk = encode_chunk(std::string("\1\0\0\0x", 5), 1, Compressor::kNone);
  CHECK(content(tar_of(chunk, chunk)) == chunk + chunk);
  const std::string parquet("PAR1\x15\r\0PAR1", 11);
  CHECK(content(tar_of(parquet, "")) == parquet);
  CHECK(refusal(tar_of(parquet, parquet)) == Has{R"("b" is not text)"});
  CHECK(refusal(tar_of("%PDF-1.4\n", "x\n")) == Has{R"("a" is not text)"});
}

TEST_CASE_FIXTURE(Archives, "packed files that troupe cannot read are refused with a remedy") {
  CHECK(refusal(output("zip -q -P secret z rows; cat z.zip")) == Has{"archive is encrypted"});
  CHECK(refusal(output("mkdir xl; cp rows xl/workbook.xml; zip -qr - xl | cat")) ==
        Has{"save it as CSV"});
  CHECK(refusal("\x04\x22\x4d\x18 and so on") == Has{"--pipe 'lz4 -dc'"});
}

TEST_CASE_FIXTURE(Archives, "an archive cannot ask for endless layers, members or memory") {
  std::string file = output("tar -c rows | bzip2 | bzip2 | zip -q - - | xz -0");
  CHECK(content(file) == rows);
  CHECK(refusal(gzip(file)) == Has{"more than 5 layers"});

  const std::string empty_member = output(": > e; tar -c e").substr(0, 512);
  std::string thousand;
  for (int i = 0; i < 1000; ++i) thousand += empty_member;
  thousand = gzip(thousand);
  file.clear();
  for (int i = 0; i < 101; ++i) file += thousand;
  CHECK(refusal(file) == Has{"more than 100000 members"});

  CHECK(content(output("xz --lzma2=dict=256MiB,mf=hc3,mode=fast < rows")) == rows);
  CHECK(refusal(output("xz --lzma2=dict=384MiB,mf=hc3,mode=fast < rows")) ==
        Has{"a dictionary of more than 256 MiB"});
}

TEST_CASE_FIXTURE(Archives, "a pipe command gets a file with only its gzip or zstd undone") {
  const auto for_pipe = [&](const std::string& file) {
    return decompress_for_pipe(source_of(file), "part")->read_up_to(SIZE_MAX);
  };
  for (const char* pack : {"bzip2 < rows", "xz -0 < rows", "zip -q - rows | cat", "tar -c rows",
                           "iconv -t UTF-16 rows"}) {
    const std::string file = output(pack);
    CHECK(for_pipe(file) == file);
    CHECK(for_pipe(gzip(file)) == file);
    CHECK(for_pipe(zstd(file)) == file);
  }
}

}  // namespace troupe::test
