#ifndef EDGESEAL_POSIX_PROBLEM_H
#define EDGESEAL_POSIX_PROBLEM_H

#include <edgeseal/posix.h>

#define ES_PROBLEM_BYTES 640

/* Sets what es_posix_problem gives, and returns `error`. */
__attribute__((format(printf, 2, 3))) es_error es_fail(es_error error, const char *format, ...);
/* The same, in the core's words. It passes ES_ERROR_NONE through. */
es_error es_explain(es_error error, const char *subject);

#endif
