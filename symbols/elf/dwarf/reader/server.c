// The child's main loop.
#include "symbols/elf/dwarf/reader/answers.h"
#include "symbols/lines.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_PROGRAMS = 128 };

typedef struct {
    FilePool *pool;
    GHashTable *programs; // by module id
    GQueue recent;        // their ids, least recently used first
} Server;

static bool receive_header(RequestHeader *header, int files[FILE_COUNT])
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(FILE_COUNT * sizeof(int))];
    } control;
    struct msghdr message = {.msg_iov = &(struct iovec){header, sizeof *header},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(STDIN_FILENO, &message, MSG_WAITALL) != sizeof *header ||
        (message.msg_flags & MSG_CTRUNC))
        return false;
    size_t taken = 0;
    for (unsigned i = 0; i < FILE_COUNT; i++) {
        files[i] = -1;
        if (header->files & (1U << i))
            memcpy(&files[i], control.space + CMSG_LEN(sizeof(int) * taken++), sizeof(int));
    }
    return true;
}

static Program *find_program(Server *server, uint32_t module_id, const int files[FILE_COUNT],
                             Cursor *body)
{
    const char *path = take_text(body);
    g_autoptr(GStrvBuilder) debug_dirs = g_strv_builder_new();
    for (const char *folder; (folder = take_text(body));)
        g_strv_builder_add(debug_dirs, folder);

    void *key = GUINT_TO_POINTER(module_id);
    g_queue_remove(&server->recent, key);
    g_queue_push_tail(&server->recent, key);
    if (server->recent.length > MOST_PROGRAMS)
        g_hash_table_remove(server->programs, g_queue_pop_head(&server->recent));
    Program *program = g_hash_table_lookup(server->programs, key);
    for (unsigned i = 0; program && i < FILE_COUNT; i++) {
        if (files[i] >= 0)
            close(files[i]);
    }
    if (!program) {
        program = program_open(server->pool, files[FILE_DWARF], files[FILE_DWZ], files[FILE_ROOT],
                               path ? path : "", g_strv_builder_end(debug_dirs));
        g_hash_table_insert(server->programs, key, program);
    }
    return program;
}

static void answer(Program *program, Operation operation, Cursor *arguments, GByteArray *results,
                   GError **error)
{
    if (operation == ASK_FRAMES) {
        while (cursor_left(arguments) > 0)
            answer_frames(program, take_number(arguments), results);
        return;
    }
    uint64_t number = take_number(arguments);
    const char *text = take_text(arguments);
    text = text ? text : "";
    if (operation == ASK_LINE)
        answer_line(program, text, (uint32_t)number, results);
    else if (operation == ASK_INLINED)
        answer_inlined(program, text, results);
    else if (operation == ASK_BODY)
        answer_body(program, number, results);
    else if (operation == ASK_SIGNATURE)
        answer_signature(program, number, results);
    else
        answer_variable(program, number, text, results, error);
}

static bool send_all(const void *bytes, size_t size)
{
    return size == 0 || send(STDIN_FILENO, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool serve_one(Server *server)
{
    RequestHeader header;
    int files[FILE_COUNT];
    if (!receive_header(&header, files))
        return false;
    g_autofree uint8_t *bytes = g_malloc(header.size);
    if (recv(STDIN_FILENO, bytes, header.size, MSG_WAITALL) != header.size)
        return false;
    Cursor body = cursor_over(bytes, header.size);
    Program *program = find_program(server, header.module_id, files, &body);
    g_autoptr(GByteArray) lead = g_byte_array_new(), results = g_byte_array_new();
    g_autoptr(GError) error = NULL;
    answer(program, header.operation, &body, results, &error);
    put_text(lead, program->problem);
    put_text(lead, error ? error->message : NULL);
    uint32_t size = lead->len + results->len;
    return send_all(&size, sizeof size) && send_all(lead->data, lead->len) &&
           send_all(results->data, results->len);
}

void line_resolver_serve_if_child(int argc, char **argv)
{
    if (argc != 2 || !g_str_equal(argv[1], CHILD_ARGUMENT))
        return;
    prctl(PR_SET_NAME, "ptop-lines");
    // Even if it hangs it ends with ptop, and a crash leaves no core file in the user's folder.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    // Everything is freed one by one, so libdwarf need not keep a tree of its allocations.
    dwarf_set_de_alloc_flag(0);
    Server server = {file_pool_new(),
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)program_free),
                     G_QUEUE_INIT};
    while (serve_one(&server)) {
    }
    _exit(0);
}
