#include "tracer/nvtx_injection.hpp"

#include <utf8proc.h>

#include <array>
#include <string>

#include "tracer/guest.hpp"
#include "tracer/range_log.hpp"

namespace gpuwhy {
namespace {

// Domains and registered strings are the ids of their names, so they need no memory of their own.

template <class Handle>
Handle handle_of(NameId name) {
  return reinterpret_cast<Handle>(std::uintptr_t{name} + 1);
}

NameId id_of(const void* handle) {
  return handle == nullptr ? 0 : static_cast<NameId>(reinterpret_cast<std::uintptr_t>(handle) - 1);
}

void append_utf8(std::string& text, wchar_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size =
      utf8proc_encode_char(utf8proc_codepoint_valid(code) ? code : 0xFFFD, bytes.data());
  text.append(bytes.begin(), bytes.begin() + size);
}

NameId name_of(const char* text) { return text != nullptr ? RangeLog::instance().intern(text) : 0; }

NameId name_of(const wchar_t* text) {
  std::string narrow;
  for (; text != nullptr && *text != 0; ++text) append_utf8(narrow, *text);
  return name_of(narrow.c_str());
}

NameId name_of(const nvtxEventAttributes_t* event) {
  constexpr auto needed = offsetof(nvtxEventAttributes_t, message) + sizeof(nvtxMessageValue_t);
  if (event == nullptr || event->size < needed) return 0;
  switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return name_of(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return name_of(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return id_of(event->message.registered);
    default:
      return 0;
  }
}

/// Empty unless it is NCCL's, and like those whose layout is known: one small struct.
std::string_view nccl_payload(nvtxDomainHandle_t domain, const nvtxPayloadData_t* data,
                              std::size_t count) {
  constexpr std::size_t largest_payload = 64;
  if (!RangeLog::instance().is_nccl(id_of(domain)) || data == nullptr || count != 1 ||
      data->payload == nullptr || data->size > largest_payload)
    return {};
  return {static_cast<const char*>(data->payload), data->size};
}

template <class Message>
std::string_view nccl_payload(nvtxDomainHandle_t domain, const Message* event) {
  if constexpr (std::is_same_v<Message, nvtxEventAttributes_t>) {
    if (event != nullptr && event->size >= offsetof(Message, messageType) &&
        event->payloadType == NVTX_PAYLOAD_TYPE_EXT) {
      const auto* data = reinterpret_cast<const nvtxPayloadData_t*>(event->payload.ullValue);
      return nccl_payload(domain, data, event->reserved0);
    }
  }
  return {};
}

template <class Message>
int push_in_domain(nvtxDomainHandle_t domain, const Message* message) {
  int depth = -1;
  shielded([&] {
    depth =
        RangeLog::instance().push(id_of(domain), name_of(message), nccl_payload(domain, message));
  });
  return depth;
}

int pop_with_payload(nvtxDomainHandle_t domain, const nvtxPayloadData_t* data, std::size_t count) {
  int depth = -1;
  shielded(
      [&] { depth = RangeLog::instance().pop(id_of(domain), nccl_payload(domain, data, count)); });
  return depth;
}

int pop_in_domain(nvtxDomainHandle_t domain) { return pop_with_payload(domain, nullptr, 0); }

template <class Message>
int push_range(const Message* message) {
  return push_in_domain(nullptr, message);
}

int pop_range() { return pop_in_domain(nullptr); }

template <class Message>
nvtxRangeId_t start_range(const Message* message) {
  nvtxRangeId_t id = 0;
  shielded([&] { id = RangeLog::instance().start(name_of(message)); });
  return id;
}

void end_range(nvtxRangeId_t id) {
  shielded([&] { RangeLog::instance().end(id); });
}

nvtxRangeId_t start_in_domain(nvtxDomainHandle_t, const nvtxEventAttributes_t* event) {
  return start_range(event);
}

void end_in_domain(nvtxDomainHandle_t, nvtxRangeId_t id) { end_range(id); }

template <class Handle, class Letter>
Handle create_handle(const Letter* text) {
  NameId name = 0;
  shielded([&] { name = name_of(text); });
  return handle_of<Handle>(name);
}

template <class Letter>
nvtxStringHandle_t register_string(nvtxDomainHandle_t, const Letter* text) {
  return create_handle<nvtxStringHandle_t>(text);
}

/// The slots for one group of NVTX's functions. NVTX makes those that are left alone do nothing.
class NvtxSlots {
 public:
  NvtxSlots(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set(unsigned id, Function* function) const {
    if (id < size_ && table_[id] != nullptr) {
      *table_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

// The payload extension's calls may pair with plain ones, as in NCCL.

/// It keeps the stack in step, but is not recorded: its name takes the payload's schema to find.
int push_with_payload(nvtxDomainHandle_t domain, const nvtxPayloadData_t*, std::size_t) {
  int depth = -1;
  shielded([&] { depth = RangeLog::instance().push(id_of(domain), std::nullopt); });
  return depth;
}

void end_with_payload(nvtxDomainHandle_t, nvtxRangeId_t id, const nvtxPayloadData_t*, std::size_t) {
  end_range(id);
}

/// Without this, older headers answer that no domain is, and the job leaves its ranges out.
std::uint8_t is_domain_enabled(nvtxDomainHandle_t) { return 1; }

template <class Function>
void set_slot(const nvtxExtModuleSegment_t& segment, std::size_t id, Function* function) {
  if (id < segment.slotCount) segment.functionSlots[id] = reinterpret_cast<std::intptr_t>(function);
}

}  // namespace

void install_nvtx_extension_handlers(const nvtxExtModuleInfo_t& module) {
  // NVTX makes the functions that are left alone do nothing.
  if (module.moduleId != NVTX_EXT_PAYLOAD_MODULEID || module.segmentsCount == 0) return;
  const nvtxExtModuleSegment_t& segment = module.segments[0];
#define GPUWHY_SLOT(name, function) \
  set_slot<decltype(name)>(segment, NVTX3EXT_CBID_##name, function)
  GPUWHY_SLOT(nvtxRangePushPayload, push_with_payload);
  GPUWHY_SLOT(nvtxRangePopPayload, pop_with_payload);
  GPUWHY_SLOT(nvtxRangeEndPayload, end_with_payload);
  GPUWHY_SLOT(nvtxDomainIsEnabled, is_domain_enabled);
#undef GPUWHY_SLOT
}

bool install_nvtx_handlers(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return false;
  RangeLog::instance();

  const NvtxSlots core{*callbacks, NVTX_CB_MODULE_CORE};
  core.set(NVTX_CBID_CORE_RangePushA, push_range<char>);
  core.set(NVTX_CBID_CORE_RangePushW, push_range<wchar_t>);
  core.set(NVTX_CBID_CORE_RangePushEx, push_range<nvtxEventAttributes_t>);
  core.set(NVTX_CBID_CORE_RangePop, pop_range);
  core.set(NVTX_CBID_CORE_RangeStartA, start_range<char>);
  core.set(NVTX_CBID_CORE_RangeStartW, start_range<wchar_t>);
  core.set(NVTX_CBID_CORE_RangeStartEx, start_range<nvtxEventAttributes_t>);
  core.set(NVTX_CBID_CORE_RangeEnd, end_range);

  const NvtxSlots domains{*callbacks, NVTX_CB_MODULE_CORE2};
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push_in_domain<nvtxEventAttributes_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in_domain);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start_in_domain);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end_in_domain);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, create_handle<nvtxDomainHandle_t, char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, create_handle<nvtxDomainHandle_t, wchar_t>);
  return true;
}

}  // namespace gpuwhy
