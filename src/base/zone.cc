#include "base/zone.h"

#include <cctz/time_zone.h>
#include <cstring>
#include <type_traits>

namespace {

static_assert(sizeof(cctz::time_zone) == sizeof(weir_zone) && std::is_trivially_copyable_v<cctz::time_zone>,
              "a cctz zone is a pointer to rules that are never freed");

cctz::time_zone unwrap(weir_zone zone) {
    cctz::time_zone rules;
    if (zone.rules != nullptr) std::memcpy(static_cast<void *>(&rules), &zone, sizeof rules);
    return rules;
}

int64_t whole_seconds(int64_t ms) {
    return ms / 1000 - (ms % 1000 < 0 ? 1 : 0);
}

} // namespace

bool weir_zone_load(const char *name, weir_zone *out) {
    /* cctz also takes paths and the machine's own zone, with which results would differ between machines. */
    if (name[0] == '/' || std::strpbrk(name, ".:") != nullptr || std::strcmp(name, "localtime") == 0) return false;
    try {
        cctz::time_zone rules;
        if (!cctz::load_time_zone(name, &rules)) return false;
        std::memcpy(out, static_cast<const void *>(&rules), sizeof rules);
        return true;
    } catch (const std::exception &) {
        return false;
    }
}

int64_t weir_zone_offset_ms(weir_zone zone, int64_t time) {
    cctz::time_point<cctz::seconds> instant{cctz::seconds(whole_seconds(time))};
    return int64_t{unwrap(zone).lookup(instant).offset} * 1000;
}

weir_local_kind weir_zone_instant(weir_zone zone, int64_t local, int64_t *time) {
    int64_t seconds = whole_seconds(local);
    auto found = unwrap(zone).lookup(cctz::civil_second() + seconds);
    bool skipped = found.kind == cctz::time_zone::civil_lookup::SKIPPED;
    int64_t shift = ((skipped ? found.trans : found.pre).time_since_epoch().count() - seconds) * 1000;
    if (skipped) shift -= (local % 1000 + 1000) % 1000;
    if (__builtin_add_overflow(local, shift, time)) *time = local;
    if (skipped) return WEIR_LOCAL_SKIPPED;
    return found.kind == cctz::time_zone::civil_lookup::REPEATED ? WEIR_LOCAL_REPEATED : WEIR_LOCAL_UNIQUE;
}
