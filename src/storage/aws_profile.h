/* aws_profile.h: AWS's environment variables, and the chosen profile of ~/.aws/credentials and ~/.aws/config. */
#ifndef WEIR_STORAGE_AWS_PROFILE_H
#define WEIR_STORAGE_AWS_PROFILE_H

#include <weir/error.h>

#include "storage/document.h"

/* NULL if the variable is unset or empty. */
const char *weir_aws_variable(const char *name);

/* Adds the settings of the profile that AWS_PROFILE names, or of the default one. Missing files are empty.
 * WEIR_USAGE if a named profile is in neither file. */
weir_status weir_aws_profile_load(weir_document *profile, weir_error *err);
/* NULL if the profile lacks it. */
const char *weir_aws_profile_value(const weir_document *profile, const char *name);

static inline const char *weir_aws_domain(const char *region) {
    return strncmp(region, "cn-", 3) == 0 ? "amazonaws.com.cn" : "amazonaws.com";
}

#endif
