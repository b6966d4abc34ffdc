/* libweir_main: makes a program of a job. */
#include <weir/job.h>

int main(int argc, char **argv) {
    return weir_job_main(&weir_this_job, argc, argv);
}
