#include "tools/text/kernel_name.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "tools/text/text.h"

/* libiberty's own limit refuses symbols over 1,024 bytes, as CUTLASS's are, and does not bound its time. Its
 * stack use grows with the symbol, and with templates times references to their parameters. */
enum {
    MOST_SYMBOL = 8192,
    MOST_SCOPE_COPIES = 30000,
    MOST_EXPANDED = 256 * 1024,
    MOST_MICROSECONDS = 100000,
    LEAST_EDGE = 8,
    MOST_EDGE = 1024
};

static sigjmp_buf give_up;
static char expanded[MOST_EXPANDED];
static size_t expanded_length;

static void time_is_up(int signal)
{
    siglongjmp(give_up, signal);
}

static void append(const char *piece, size_t length, void *unused)
{
    (void)unused;
    if (length > sizeof expanded - expanded_length)
        siglongjmp(give_up, 1);
    memcpy(expanded + expanded_length, piece, length);
    expanded_length += length;
}

static bool fits_the_stack(const char *symbol)
{
    size_t templates = 0, references = 0, length = 0;
    for (const char *at = symbol; *at && length <= MOST_SYMBOL; at++, length++) {
        templates += *at == 'I';
        references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    return length <= MOST_SYMBOL && templates * references <= MOST_SCOPE_COPIES;
}

/* The callback form takes no heap memory and no lock, so it is safe to jump out of. */
static bool expand(const char *symbol)
{
    struct sigaction before, action = {.sa_handler = time_is_up};
    volatile bool done = false;
    expanded_length = 0;
    sigaction(SIGVTALRM, &action, &before);
    if (sigsetjmp(give_up, 1) == 0) {
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = MOST_MICROSECONDS}, NULL);
        done =
            cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, NULL);
    }
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    sigaction(SIGVTALRM, &before, NULL);
    return done;
}

const char *kernel_name_demangle(struct arena *arena, const char *symbol)
{
    if (!symbol || !text_starts_with(symbol, "_Z") || !fits_the_stack(symbol) || !expand(symbol))
        return symbol;
    return arena_copy_n(arena, expanded, expanded_length);
}

static bool in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; *at; at += strcspn(at, " ") + 1)
        if (strcspn(at, " ") == length && memcmp(at, word, length) == 0)
            return true;
    return false;
}

/* Returns the position after the bracket that closes the one at `at`, or the end of the text. Angle brackets
 * inside parentheses are not counted, since they may be operators. */
static const char *past_brackets(const char *at)
{
    long angles = 0, rounds = 0;
    do {
        rounds += (*at == '(') - (*at == ')');
        if (!rounds)
            angles += (*at == '<') - (*at == '>');
        at++;
    } while (*at && (angles > 0 || rounds > 0));
    return at;
}

struct name_part {
    const char *start;
    int length;
};

struct name_parts {
    struct name_part scope, name;
    const char *arguments;
};

static const char *past_name(const char *at)
{
    const char *end = at;
    while (*end && !strchr("<( [", *end) && !text_starts_with(end, "::"))
        end++;
    if (!text_starts_with(at, "operator") || in_word(at[8]))
        return end;
    return at + 8 + (text_starts_with(at + 8, "()") ? 2 : strcspn(at + 8, "("));
}

static struct name_parts split(const char *at)
{
    struct name_parts parts = {0};
    while (*at) {
        if (text_starts_with(at, "(anonymous namespace)") || text_starts_with(at, "<unnamed>") ||
            (text_starts_with(at, "decltype (") && (at += 9))) {
            at = past_brackets(at);
        } else if (text_starts_with(at, "::")) {
            at += 2;
        } else if (*at == '(' || (*at == '[' && !text_starts_with(at, "[abi:"))) {
            break;
        } else if (*at == '[') {
            at += strcspn(at, "]");
            at += *at != 0;
        } else if (*at == '<') {
            parts.arguments = at;
            at = past_brackets(at);
        } else if (*at == ' ') {
            if (*++at && *at != '[' && (*at != '(' || text_starts_with(at, "(anonymous namespace)")))
                parts = (struct name_parts){0};
        } else {
            const char *end = past_name(at);
            parts = (struct name_parts){parts.name, {at, (int)(end - at)}, NULL};
            at = end;
        }
    }
    return parts;
}

static bool is_generic(struct name_part name)
{
    return memmem(name.start, (size_t)name.length, "elementwise_kernel", 18) ||
           listed("reduce_kernel multi_tensor_apply_kernel Kernel Kernel2 device_kernel kernel _kernel_agent "
                  "static_kernel VectorizedElementwiseKernel VectorizedBroadcastKernel ",
                  name.start, (size_t)name.length);
}

/* The first name among the template arguments that says what the kernel does. */
static struct name_part functor(const char *arguments)
{
    static const char noise[] =
        "void bool char short int long float double signed unsigned const true false anonymous namespace "
        "unnamed lambda operator instance Half BFloat16 complex array Array TensorIterator "
        "TensorIteratorBase gpu_kernel_impl gpu_kernel_impl_nocast gpu_index_kernel AUnaryFunctor "
        "BUnaryFunctor BinaryFunctor ReduceOp func_wrapper_t TensorListMetadata TensorListScalarListMetadata "
        "FusedOptimizerTensorListMetadata OpaqueType enable_sm90_or_later float16 bfloat16 __half "
        "__nv_bfloat16 ";
    const char *end = past_brackets(arguments);
    for (const char *at = arguments; at < end; at++) {
        const char *start = at;
        while (in_word(*at))
            at++;
        size_t length = (size_t)(at - start);
        if (length > 2 && !isdigit((unsigned char)*start) && *at != ':' && !listed(noise, start, length))
            return (struct name_part){start, (int)length};
    }
    return (struct name_part){0};
}

const char *kernel_name_shorten(struct arena *arena, const char *demangled)
{
    if (!demangled)
        return NULL;
    struct name_parts parts = split(demangled);
    struct name_part scope = parts.scope, name = parts.name;
    if (!name.length)
        return demangled;
    const char *text = arena_copy_n(arena, name.start, (size_t)name.length);
    if (scope.length && !listed("native detail impl internal kernel ", scope.start, (size_t)scope.length))
        text = arena_printf(arena, "%.*s::%s", scope.length, scope.start, text);
    struct name_part what =
        parts.arguments && is_generic(name) ? functor(parts.arguments) : (struct name_part){0};
    return what.length ? arena_printf(arena, "%s<%.*s>", text, what.length, what.start) : text;
}

/* Parses up to three tile edges separated by `between`, ignoring spaces and casts such as "(int)". */
static struct named_tile edges(const char *at, const char *between)
{
    struct named_tile tile = {0};
    while (tile.count < 3) {
        at += text_starts_with(at, "(int)") ? 5 : 0;
        char *end;
        unsigned long edge = isdigit((unsigned char)*at) ? strtoul(at, &end, 10) : 0;
        if (edge < LEAST_EDGE || edge > MOST_EDGE || edge % LEAST_EDGE)
            break;
        tile.edges[tile.count++] = (uint32_t)edge;
        const char *wanted = between;
        for (at = end; *wanted && (*at == *wanted || *at == ' '); at++)
            wanted += *at == *wanted;
        if (*wanted)
            break;
        at += strspn(at, " ");
    }
    return tile.count > 1 ? tile : (struct named_tile){0};
}

/* A grid is rounded up to whole clusters, so their tiles act as one larger tile. */
static uint32_t cluster_size(const char *demangled)
{
    static const char *const spellings[] = {"cgasize2x",
                                            "cgasize1x2",
                                            "C<2>, cute::C<1>",
                                            "C<1>, cute::C<2>",
                                            "C<(int)2>, cute::C<(int)1>",
                                            "C<(int)1>, cute::C<(int)2>"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (strstr(demangled, spellings[i]))
            return 2;
    return 0;
}

struct named_tile kernel_name_tile(const char *demangled)
{
    static const char *const spellings[][2] = {
        {"tilesize", "x"}, {"GemmShape<", ","}, {"cute::tuple<cute::C<", ">,cute::C<"}, {"_", "x"}};
    for (size_t i = 0; demangled && i < sizeof spellings / sizeof *spellings; i++)
        for (const char *at = demangled; (at = strstr(at, spellings[i][0]));) {
            at += strlen(spellings[i][0]);
            struct named_tile tile = edges(at, spellings[i][1]);
            if (!tile.count)
                continue;
            tile.cluster = cluster_size(demangled);
            return tile;
        }
    return (struct named_tile){0};
}

bool kernel_name_is_collective(const char *name)
{
    static const char *const stems[] = {"ncclDevKernel", "ncclKernel", "ncclSymDevKernel",
                                        "ncclSymkDevKernel"};
    for (size_t i = 0; name && i < sizeof stems / sizeof *stems; i++)
        if (strstr(name, stems[i]))
            return true;
    return false;
}

bool kernel_name_is_optix(const char *name)
{
    return strcmp(name, "optixLaunch") == 0 || strcmp(name, "optixAccelBuild") == 0;
}

bool kernel_name_needs_peers(const char *name)
{
    return kernel_name_is_collective(name) || (name && strstr(name, "nvshmem"));
}
