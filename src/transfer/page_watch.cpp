#include "transfer/page_watch.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "process/forks.h"
#include "process/objects.h"
#include "process/threads.h"
#include "system/linux.h"
#include "system/mappings.h"

namespace fftlift {
namespace {

constinit PerProcess<std::unique_ptr<PageWatch>> watches;

[[noreturn]] void fail(int error) {
  throw std::system_error(error, std::generic_category(), "userfaultfd");
}

// Out of the way of the numbers that programs count on.
int open_userfaultfd() {
  constexpr int lowest_number = 128;
  const auto opened =
      static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | kernel::user_mode_only));
  if (opened < 0) fail(errno);
  uffdio_api api{
      UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP, 0};
  const int moved =
      ioctl(opened, UFFDIO_API, &api) == 0 ? fcntl(opened, F_DUPFD_CLOEXEC, lowest_number) : -1;
  const int error = errno;
  close(opened);
  if (moved < 0) fail(error);
  return moved;
}

// Gives this thread a descriptor table with nothing else in it. Returns an errno, or 0.
int keep_only(const KnownDescriptor& descriptor) {
  const auto number = static_cast<unsigned>(descriptor.number());
  if (syscall(kernel::close_range_call, number + 1, ~0U, kernel::close_range_unshare) != 0)
    return errno;
  syscall(kernel::close_range_call, 0, number - 1, 0);
  return descriptor.is_intact() ? 0 : EBADF;
}

// A static array may start in the page that .bss shares with .data. That page is a private copy
// already, and goes away only with the rest of the array.
bool is_start_of_bss(const Mapping& mapping, AddressRange range) {
  if (mapping.range.end >= range.end || mapping.range.end - range.begin > page_size().size())
    return false;
  bool is_static = false;
  for_each_object(
      [&](const LoadedObject& object) { is_static = is_static || object.contains(range.data()); });
  return is_static;
}

}  // namespace

void PageWatch::Release::operator()(Slot* slot) const {
  slot->end = 0;
  slot->used = false;
}

PageWatch& PageWatch::get() {
  return *watches.get(
      [](const auto* /*parent*/) { return std::unique_ptr<PageWatch>(new PageWatch); });
}

PageWatch* PageWatch::find() {
  const auto* watch = watches.find();
  return watch == nullptr ? nullptr : watch->get();
}

PageWatch::PageWatch() : descriptor_(open_userfaultfd()) {
  std::atomic<int> error{-1};
  try {
    start_detached("fftlift-watch", [this, &error] {
      // The waiting thread may be gone as soon as `error` is set.
      const int result = keep_only(descriptor_);
      error = result;
      if (result == 0) read_events();
    });
    wait_until([&] { return error >= 0; });
    if (error != 0) fail(error);
  } catch (...) {
    if (descriptor_.is_intact()) close(descriptor_.number());
    throw;
  }
}

// The whole mapping: watching a part would split it, and mremap refuses to span two.
bool PageWatch::register_mapping(AddressRange whole) const {
  uffdio_register request{{whole.begin, whole.bytes().size()}, UFFDIO_REGISTER_MODE_WP, 0};
  return descriptor_.is_intact() && ioctl(descriptor_.number(), UFFDIO_REGISTER, &request) == 0;
}

PageWatch::Token PageWatch::watch(AddressRange range, const Listener& on_change) {
  auto* slot = std::ranges::find_if(slots_, [](Slot& each) { return !each.used.exchange(true); });
  if (slot == slots_.end()) return nullptr;
  Token token(slot);
  // An event from before now is about other pages.
  settle();
  slot->changed = false;
  slot->listener = &on_change;
  slot->begin = range.begin;
  slot->end = range.end;
  std::uintptr_t covered = range.begin;
  for (const Mapping& mapping : mappings_over(range)) {
    if (mapping.range.begin > covered || !mapping.private_and_writable) return nullptr;
    covered = mapping.range.end;
    if (!mapping.anonymous && is_start_of_bss(mapping, range)) continue;
    if (!mapping.anonymous || !register_mapping(mapping.range)) return nullptr;
  }
  return covered >= range.end ? std::move(token) : nullptr;
}

bool PageWatch::is_intact(const Token& token) const {
  // An unmap is reported only after it is done, by when another thread may have been given the
  // addresses. Until its event has been read, this otherwise idle request fails with EAGAIN.
  uffdio_writeprotect last_page{
      {pages_of({token->begin, token->end}).end - page_size().size(), page_size().size()},
      UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
  int result = -1;
  wait_until([&] {
    if (token->changed || !descriptor_.is_intact()) return true;
    result = ioctl(descriptor_.number(), UFFDIO_WRITEPROTECT, &last_page);
    return result == 0 || errno != EAGAIN;
  });
  settle();
  return result == 0 && !token->changed;
}

void PageWatch::settle() const {
  wait_until([&] { return noting_ == 0; });
}

void PageWatch::note_change(AddressRange range) {
  ++noting_;
  for (Slot& slot : slots_) {
    if (range.overlaps({slot.begin, slot.end}) && !slot.changed.exchange(true)) (*slot.listener)();
  }
  --noting_;
}

void PageWatch::give_up(AddressRange range) {
  for_each_mapping(range, [&](const Mapping& mapping, std::string_view /*path*/) {
    // Older kernels would unregister another's mapping too, but they refuse to register it.
    if (!register_mapping(mapping.range)) return;
    uffdio_range whole{mapping.range.begin, mapping.range.bytes().size()};
    ioctl(descriptor_.number(), UFFDIO_UNREGISTER, &whole);
    note_change(mapping.range);
  });
}

void PageWatch::read_events() {
  while (true) {
    pollfd waited{descriptor_.number(), POLLIN, 0};
    poll(&waited, 1, -1);
    // Before the read, which lets the thread that made the change go on.
    ++noting_;
    if (uffd_msg event{}; read(waited.fd, &event, sizeof event) == sizeof event) {
      const auto what = event.arg;
      note_change(event.event == UFFD_EVENT_REMAP
                      ? AddressRange{what.remap.from, what.remap.from + what.remap.len}
                      : AddressRange{what.remove.start, what.remove.end});
    }
    --noting_;
  }
}

}  // namespace fftlift
