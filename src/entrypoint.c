/* Registers the Rust routines, and keeps R's long jumps from crossing Rust frames. */

#include <setjmp.h>
#include <R.h>
#include <Rinternals.h>

void R_init_traitwise_extendr(DllInfo *dll);
void register_extendr_panic_hook(void);

/* Where R was jumping to (an error handler, the prompt) when we held it back; NULL if nowhere. */
static SEXP held_jump = NULL;

void R_init_traitwise(DllInfo *dll) {
  register_extendr_panic_hook();
  R_init_traitwise_extendr(dll);
}

static SEXP evaluate(void *call) {
  R_CheckUserInterrupt();
  SEXP name = PROTECT(Rf_mkString("traitwise"));
  SEXP value = Rf_eval((SEXP) call, R_FindNamespace(name));
  UNPROTECT(1);
  return value;
}

static void hold_jump(void *landing, Rboolean jumping) {
  if (jumping) longjmp(*(jmp_buf *) landing, 1);
}

/* Evaluates `call` in our namespace. Returns NULL, and holds the jump, if R leaves the call early. */
SEXP traitwise_eval_guarded(SEXP call) {
  if (held_jump) return NULL;
  SEXP jump = PROTECT(R_MakeUnwindCont());
  jmp_buf landing;
  if (setjmp(landing)) {
    R_PreserveObject(held_jump = jump);
    UNPROTECT(1);
    return NULL;
  }
  SEXP value = R_UnwindProtect(evaluate, call, hold_jump, &landing, jump);
  UNPROTECT(1);
  return value;
}

void traitwise_resume_jump(void) {
  if (!held_jump) return;
  SEXP jump = PROTECT(held_jump);
  R_ReleaseObject(jump);
  held_jump = NULL;
  R_ContinueUnwind(jump);
}
