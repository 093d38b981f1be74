#include "emulator/code_object.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "emulator/bits.hpp"
#include "emulator/fault.hpp"
#include "emulator/metadata.hpp"

namespace gemmsmith::emu {
namespace {

using Bytes = std::span<const std::byte>;

constexpr uint32_t kMetadataNote = 32;
constexpr uint8_t kHsaAbi = 64;
constexpr uint64_t kLargestFile = uint64_t{1} << 31;
constexpr uint64_t kMostPadding = uint64_t{1} << 22;  // By which the loaded image may outgrow the file.

template <typename... Args>
[[noreturn]] void reject(fmt::format_string<const Args&...> cause, const Args&... args) {
  fail<Fault::Kind::bad_code_object, Args...>(cause, args...);
}

Bytes slice(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) reject("the code object is truncated");
  return bytes.subspan(offset, size);
}

template <typename T>
T read_at(Bytes bytes, uint64_t offset) {
  T value;
  std::memcpy(&value, slice(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

template <typename T>
std::vector<T> read_table(Bytes bytes, uint64_t offset, uint64_t count) {
  const Bytes table = slice(bytes, offset, count * sizeof(T));
  std::vector<T> entries(count);
  std::copy(table.begin(), table.end(), reinterpret_cast<std::byte*>(entries.data()));
  return entries;
}

Elf64_Ehdr read_header(Bytes file) {
  if (file.size() < SELFMAG || std::memcmp(file.data(), ELFMAG, SELFMAG) != 0) reject("this is not an ELF code object");
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_AMDGPU || header.e_ident[EI_OSABI] != kHsaAbi) {
    reject("this ELF file is not for amdgcn-amd-amdhsa");
  }
  if (header.e_type != ET_DYN) reject("the code object has not been linked into a shared object");
  return header;
}

void read_target(const Elf64_Ehdr& header, CodeObject& object) {
  object.version = header.e_ident[EI_ABIVERSION] + 2;
  if (object.version < 4 || object.version > 6) reject("code object version {} is not supported", object.version);
  for (const Processor& processor : processors()) {
    if (processor.elf_machine == (header.e_flags & 0xff)) object.processor = &processor;
  }
  if (object.processor == nullptr)
    reject("the emulator has no processor with ELF machine {:#x}", header.e_flags & 0xff);
  object.xnack = static_cast<Feature>(header.e_flags >> 8 & 3);
  object.sramecc = static_cast<Feature>(header.e_flags >> 10 & 3);
}

std::vector<std::byte> load_segments(Bytes file, const Elf64_Ehdr& header) {
  std::vector<std::byte> image;
  for (const Elf64_Phdr& segment : read_table<Elf64_Phdr>(file, header.e_phoff, header.e_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    const uint64_t limit = file.size() + kMostPadding;
    if (segment.p_vaddr > limit || segment.p_memsz > limit || segment.p_filesz > segment.p_memsz) {
      reject("the code object has a malformed segment");
    }
    image.resize(std::max(image.size(), segment.p_vaddr + segment.p_memsz));
    std::ranges::copy(slice(file, segment.p_offset, segment.p_filesz), image.data() + segment.p_vaddr);
  }
  return image;
}

using Symbols = std::map<std::string, Elf64_Sym, std::less<>>;

Symbols read_dynamic_symbols(Bytes file, const std::vector<Elf64_Shdr>& sections) {
  Symbols symbols;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNSYM || section.sh_link >= sections.size()) continue;
    const Bytes strings = slice(file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    const std::string_view names(reinterpret_cast<const char*>(strings.data()), strings.size());
    for (const Elf64_Sym& symbol :
         read_table<Elf64_Sym>(file, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      const std::string_view rest = names.substr(std::min<size_t>(symbol.st_name, names.size()));
      symbols.emplace(rest.substr(0, rest.find('\0')), symbol);
    }
  }
  return symbols;
}

/// Linking several objects leaves one note from each.
std::vector<KernelNote> read_notes(Bytes file, const std::vector<Elf64_Shdr>& sections, int version) {
  const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  std::vector<KernelNote> kernels;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_NOTE) continue;
    const Bytes notes = slice(file, section.sh_offset, section.sh_size);
    for (uint64_t offset = 0; offset < notes.size();) {
      const auto note = read_at<Elf64_Nhdr>(notes, offset);
      const uint64_t body = offset + sizeof note + padded(note.n_namesz);
      if (note.n_type == kMetadataNote) {
        std::ranges::move(read_metadata(slice(notes, body, note.n_descsz), version), std::back_inserter(kernels));
      }
      offset = body + padded(note.n_descsz);
    }
  }
  return kernels;
}

/// The layout in AMDGPUUsage.
struct RawDescriptor {
  uint32_t lds_bytes;
  uint32_t scratch_bytes;
  uint32_t kernarg_bytes;
  uint32_t reserved0;
  int64_t entry_offset;
  std::array<uint32_t, 5> reserved1;
  uint32_t rsrc3;
  uint32_t rsrc1;
  uint32_t rsrc2;
  uint16_t properties;
  uint16_t preload;
  uint32_t reserved2;
};
static_assert(sizeof(RawDescriptor) == 64);

Descriptor decode_descriptor(const RawDescriptor& raw, Family family) {
  constexpr int kAllSgprs = 106;
  constexpr int kKeepDenormals = 3;
  const bool cdna = is_cdna(family);
  const bool wave32 = !cdna && bit_field(raw.properties, 10, 1) != 0;
  const bool is_one_file = cdna && family >= Family::cdna2;
  const int vgprs = (bit_field(raw.rsrc1, 0, 6) + 1) * (is_one_file || wave32 ? 8 : 4);
  return {.lds_bytes = raw.lds_bytes,
          .scratch_bytes = raw.scratch_bytes,
          .kernarg_bytes = raw.kernarg_bytes,
          .wave_size = wave32 ? 32 : 64,
          .vgprs = family == Family::cdna1 ? 2 * vgprs : vgprs,  // A wave gets as many AccVGPRs as VGPRs there.
          .accum_offset = is_one_file ? (bit_field(raw.rsrc3, 0, 6) + 1) * 4 : vgprs,
          .sgprs = cdna ? (bit_field(raw.rsrc1, 6, 4) + 1) * 8 : kAllSgprs,
          .user_sgprs = bit_field(raw.rsrc2, 1, 5),
          .user_sgpr_enables = raw.properties & 0x7fU,
          .preload_dwords = bit_field(raw.preload, 0, 7),
          .preload_first_dword = bit_field(raw.preload, 7, 9),
          .workgroup_id = {bit_field(raw.rsrc2, 7, 1) != 0, bit_field(raw.rsrc2, 8, 1) != 0,
                           bit_field(raw.rsrc2, 9, 1) != 0},
          .work_item_id_dimensions = std::min(bit_field(raw.rsrc2, 11, 2) + 1, 3),
          .rounds_to_nearest = bit_field(raw.rsrc1, 12, 4) == 0,
          .flushes_f32_denormals = bit_field(raw.rsrc1, 16, 2) != kKeepDenormals,
          .flushes_f16_f64_denormals = bit_field(raw.rsrc1, 18, 2) != kKeepDenormals,
          .wgp_mode = !cdna && bit_field(raw.rsrc1, 29, 1) != 0};
}

Kernel read_kernel(KernelNote note, const Symbols& symbols, const CodeObject& object) {
  const auto symbol = symbols.find(note.descriptor_symbol);
  if (symbol == symbols.end()) reject("kernel {} has no exported descriptor '{}'", note.name, note.descriptor_symbol);
  const uint64_t address = symbol->second.st_value;
  const auto raw = read_at<RawDescriptor>(object.image, address);
  const uint64_t entry = address + static_cast<uint64_t>(raw.entry_offset);
  if (address % 64 != 0 || entry % 256 != 0) {
    reject("kernel {} needs its descriptor aligned to 64 bytes and its entry to 256", note.name);
  }
  const auto function = symbols.find(note.name);
  return {std::move(note.name), entry, function == symbols.end() ? 0 : function->second.st_size,
          decode_descriptor(raw, object.processor->family), std::move(note.metadata)};
}

/// A kernel whose symbol has no size runs to the next kernel, or to the end of its section.
void bound_code(std::vector<Kernel>& kernels, const std::vector<Elf64_Shdr>& sections, Bytes image) {
  std::vector<uint64_t> entries(kernels.size());
  std::ranges::transform(kernels, entries.begin(), &Kernel::entry);
  std::ranges::sort(entries);
  for (Kernel& kernel : kernels) {
    const auto text = std::ranges::find_if(sections, [&](const Elf64_Shdr& section) {
      return (section.sh_flags & SHF_EXECINSTR) != 0 && kernel.entry - section.sh_addr < section.sh_size;
    });
    if (text == sections.end()) reject("the entry of kernel {} is not in executable code", kernel.name);
    if (kernel.code_bytes == 0) {
      const auto next = std::ranges::upper_bound(entries, kernel.entry);
      kernel.code_bytes =
          std::min(next == entries.end() ? ~uint64_t{0} : *next, text->sh_addr + text->sh_size) - kernel.entry;
    }
    slice(image, kernel.entry, kernel.code_bytes);
  }
}

}  // namespace

CodeObject CodeObject::read(std::span<const std::byte> file) {
  const Elf64_Ehdr header = read_header(file);
  CodeObject object;
  read_target(header, object);
  object.file.assign(file.begin(), file.end());
  object.image = load_segments(file, header);
  const auto sections = read_table<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  const Symbols symbols = read_dynamic_symbols(file, sections);
  for (KernelNote& note : read_notes(file, sections, object.version))
    object.kernels.push_back(read_kernel(std::move(note), symbols, object));
  bound_code(object.kernels, sections, object.image);
  return object;
}

size_t CodeObject::measure(const void* start) {
  const Bytes unbounded(static_cast<const std::byte*>(start), kLargestFile);
  const Elf64_Ehdr header = read_header(unbounded);
  uint64_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  for (const Elf64_Shdr& section : read_table<Elf64_Shdr>(unbounded, header.e_shoff, header.e_shnum)) {
    if (section.sh_type != SHT_NOBITS) size = std::max(size, section.sh_offset + section.sh_size);
  }
  return slice(unbounded, 0, size).size();
}

const Kernel* CodeObject::find(std::string_view name) const {
  const auto found = std::ranges::find(kernels, name, &Kernel::name);
  return found == kernels.end() ? nullptr : &*found;
}

}  // namespace gemmsmith::emu
