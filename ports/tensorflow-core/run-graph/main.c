/* Runs a frozen graph once, through TensorFlow's C API. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "npy.h"

static const char USAGE[] =
    "usage: tf-run-graph GRAPH.pb [--input TENSOR=FILE.npy]... --output TENSOR=FILE.npy... [--threads N]\n"
    "GRAPH.pb is a binary GraphDef with no variables. TENSOR is a node's name, or NAME:INDEX.\n"
    "N is from 1 to 127; the default is one thread for each core.\n";

static void fail_if(const char *cause, const char *subject)
{
    if (cause) {
        fprintf(stderr, "error: %s: %s\n", subject, cause);
        exit(1);
    }
}

static void check(const TF_Status *status, const char *subject)
{
    fail_if(TF_GetCode(status) == TF_OK ? NULL : TF_Message(status), subject);
}

static TF_Buffer read_file(const char *path)
{
    TF_Buffer whole = {0};
    char part[1 << 16];
    FILE *file = fopen(path, "rb");
    fail_if(file ? NULL : strerror(errno), path);
    FILE *memory = open_memstream((char **)&whole.data, &whole.length);
    for (size_t size; memory && (size = fread(part, 1, sizeof part, file));)
        fail_if(fwrite(part, 1, size, memory) == size ? NULL : strerror(errno), path);
    fail_if(!memory || ferror(file) || fclose(memory) ? strerror(errno) : NULL, path);
    fclose(file);
    return whole;
}

/* Takes `TENSOR=FILE`, and leaves `FILE`. */
static TF_Output find_tensor(TF_Graph *graph, char **argument)
{
    char *name = strsep(argument, "="), *index = name, *end = "";
    fail_if(*argument ? NULL : "write it as TENSOR=FILE.npy", name);
    strsep(&index, ":");
    long number = index ? strtol(index, &end, 10) : 0;
    TF_Operation *node = TF_GraphOperationByName(graph, name);
    fail_if(node ? NULL : "the graph has no node of this name", name);
    fail_if(*end || number < 0 || number >= TF_OperationNumOutputs(node) ? "the node has no such output" : NULL, name);
    return (TF_Output){node, number};
}

int main(int count, char **words)
{
    static const struct option OPTIONS[] = {
        {"input", 1, NULL, 'i'}, {"output", 1, NULL, 'o'}, {"threads", 1, NULL, 't'}, {"help", 0, NULL, 'h'}, {0},
    };
    char *input_files[count], *output_files[count], *end = "";
    int inputs = 0, outputs = 0, is_wrong = 0;
    long threads = 0;
    for (int option; (option = getopt_long(count, words, "i:o:t:h", OPTIONS, NULL)) != -1;) {
        if (option == 'i') {
            input_files[inputs++] = optarg;
        } else if (option == 'o') {
            output_files[outputs++] = optarg;
        } else if (option == 't') {
            threads = strtol(optarg, &end, 10);
            is_wrong |= *end || threads < 1 || threads > 127;
        } else if (option == 'h') {
            return fputs(USAGE, stdout) < 0;
        } else {
            is_wrong = 1;
        }
    }
    if (is_wrong || !outputs || optind != count - 1) {
        fputs(USAGE, stderr);
        return 2;
    }

    const char *path = words[optind];
    TF_Status *status = TF_NewStatus();
    TF_Graph *graph = TF_NewGraph();
    TF_Buffer definition = read_file(path);
    TF_GraphImportGraphDef(graph, &definition, TF_NewImportGraphDefOptions(), status);
    check(status, path);
    free((void *)definition.data);

    TF_Output feeds[count], fetches[count];
    TF_Tensor *given[count], *results[count];
    for (int at = 0; at < inputs; at++) {
        feeds[at] = find_tensor(graph, &input_files[at]);
        TF_Buffer file = read_file(input_files[at]);
        fail_if(npy_read(file.data, file.length, &given[at]), input_files[at]);
        free((void *)file.data);
        /* TensorFlow would take a tensor of another type, and abort in a kernel. */
        if (TF_TensorType(given[at]) != TF_OperationOutputType(feeds[at]))
            fail_if("its type is not that of the graph's tensor; convert it with astype", input_files[at]);
    }
    for (int at = 0; at < outputs; at++)
        fetches[at] = find_tensor(graph, &output_files[at]);

    /* A ConfigProto. Its fields 2 and 5 are the threads within an op and between ops, where 0 is the default. */
    const unsigned char config[] = {2 << 3, threads, 5 << 3, threads};
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_SetConfig(options, config, sizeof config, status);
    check(status, "--threads");
    TF_Session *session = TF_NewSession(graph, options, status);
    check(status, path);
    TF_SessionRun(session, NULL, feeds, given, inputs, fetches, results, outputs, NULL, 0, NULL, status);
    check(status, path);
    for (int at = 0; at < outputs; at++)
        fail_if(npy_write(output_files[at], results[at]), output_files[at]);
    TF_DeleteSession(session, status);
    check(status, path);
}
