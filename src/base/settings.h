/* settings.h: NAME=VALUE pairs from the command line or a configuration file. Borrowed. */
#ifndef WEIR_BASE_SETTINGS_H
#define WEIR_BASE_SETTINGS_H

#include <string.h>

typedef struct weir_setting {
    const char *name;
    const char *value;
} weir_setting;

typedef struct weir_settings {
    const weir_setting *items;
    size_t count;
} weir_settings;

/* The last value given for `name`, or NULL. */
static inline const char *weir_settings_find(weir_settings settings, const char *name) {
    for (size_t i = settings.count; i-- > 0;)
        if (strcmp(settings.items[i].name, name) == 0) return settings.items[i].value;
    return NULL;
}

#endif
