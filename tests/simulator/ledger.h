/* ledger.h: the simulated job, the outside world that it reads and writes, and a plain model of what it must write. */
#ifndef WEIR_TESTS_SIMULATOR_LEDGER_H
#define WEIR_TESTS_SIMULATOR_LEDGER_H

#include <weir/weir.h>

extern const weir_job_definition ledger_job;

/* Makes a new input, and forgets all output. */
void ledger_reset(uint64_t seed);
/* Has the job's rejects, which `job` must have, go to the ledger too. */
void ledger_bind_rejects(weir_job *job);
/* While the power is off, nothing reaches the ledger. Transactions that were not synced are lost. */
void ledger_set_power(bool on);
/* What is wrong with the committed output, or NULL. */
const char *ledger_audit(void);

#endif
