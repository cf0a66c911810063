#include "problem.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char problem[ES_PROBLEM_BYTES];

const char *es_posix_problem(void) { return problem; }

es_error es_fail(es_error error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(problem, sizeof problem, format, arguments);
  va_end(arguments);
  return error;
}

es_error es_explain(es_error error, const char *subject) {
  return error ? es_fail(error, "%s: %s", subject, es_error_text(error)) : error;
}
