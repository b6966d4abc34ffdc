/* weir.h: everything that a job needs. Tests of a job also include <weir/testing.h>. */
#ifndef WEIR_WEIR_H
#define WEIR_WEIR_H

#include <weir/arithmetic.h>
#include <weir/connector.h>
#include <weir/context.h>
#include <weir/function.h>
#include <weir/job.h>
#include <weir/join.h>
#include <weir/metrics.h>
#include <weir/record.h>
#include <weir/state.h>
#include <weir/timers.h>
#include <weir/values.h>
#include <weir/window.h>

#endif
