/* Linked into tf-run-graph with --wrap=TF_SessionRun, it runs the graph twice. */
#include <tensorflow/c/c_api.h>

__typeof__(TF_SessionRun) __real_TF_SessionRun;

void __wrap_TF_SessionRun(TF_Session *session, const TF_Buffer *options, const TF_Output *feeds, TF_Tensor *const *given,
                          int inputs, const TF_Output *fetches, TF_Tensor **results, int outputs,
                          const TF_Operation *const *targets, int count, TF_Buffer *metadata, TF_Status *status)
{
    for (int round = 0; round < 2; round++)
        __real_TF_SessionRun(session, options, feeds, given, inputs, fetches, results, outputs, targets, count, metadata, status);
}
