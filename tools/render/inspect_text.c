#include "interpose/shared/ownership.h"
#include "tools/model/old_build.h"
#include "tools/render/inspect.h"
#include "tools/text/text.h"

enum {
    COLUMN_VERDICT,
    COLUMN_TOOLKIT,
    COLUMN_SASS,
    COLUMN_PTX,
    COLUMN_FILE,
    COLUMN_COUNT
};

enum {
    SASS_WIDTH = 36,
    PTX_WIDTH = 23
};

struct row {
    const char *cells[COLUMN_COUNT];
};
typedef LIST(struct row) row_list;

/* Lists as many targets as fit in the column, from *next on. */
static const char *targets_cell(struct arena *arena, const struct binary *binary, enum image_code code,
                                size_t *next)
{
    char name[IMAGE_TARGET_NAME_SIZE];
    const char *cell = "";
    for (; *next < binary->targets.count; ++*next) {
        struct image_target target = binary->targets.items[*next].target;
        if (target.code != code)
            continue;
        const char *longer =
            arena_printf(arena, "%s%s%s", cell, *cell ? " " : "", image_target_name(target, name));
        if (strlen(longer) > (code == IMAGE_CODE_SASS ? SASS_WIDTH : PTX_WIDTH))
            break;
        cell = longer;
    }
    return cell;
}

static void add_rows(struct inspection *inspection, const struct binary *binary, row_list *rows)
{
    struct arena *arena = &inspection->arena;
    const char *verdict = verdict_name(verdict_worst(binary, &inspection->gpus));
    const char *toolkit = text_toolkit(arena, binary->toolkit);
    struct row row = {{verdict ? verdict : "-",
                       toolkit ? toolkit : "-", [COLUMN_FILE] = text_printable(arena, binary->path)}};
    size_t sass = 0, ptx = 0;
    do {
        row.cells[COLUMN_SASS] = targets_cell(arena, binary, IMAGE_CODE_SASS, &sass);
        row.cells[COLUMN_PTX] = targets_cell(arena, binary, IMAGE_CODE_PTX, &ptx);
        *LIST_ADD(arena, rows) = row;
        row = (struct row){{"", "", [COLUMN_FILE] = ""}};
    } while (sass < binary->targets.count || ptx < binary->targets.count);
}

static void print_row(FILE *out, const struct row *row, const int *widths)
{
    int last = COLUMN_FILE;
    while (last && !*row->cells[last])
        last--;
    for (int i = 0; i < last; i++)
        fprintf(out, "%-*s  ", widths[i], row->cells[i]);
    fprintf(out, "%s\n", row->cells[last]);
}

/* Returns whether there was a file to show. */
static bool table(FILE *out, struct inspection *inspection)
{
    row_list rows = {0};
    int widths[COLUMN_FILE] = {0};
    *LIST_ADD(&inspection->arena, &rows) = (struct row){{"VERDICT", "CUDA", "NATIVE CODE", "PTX", "FILE"}};
    LIST_EACH (binary, &inspection->binaries)
        if (!binary->error)
            add_rows(inspection, binary, &rows);
    if (rows.count == 1)
        return false;
    LIST_EACH (row, &rows)
        for (int i = 0; i < COLUMN_FILE; i++)
            if ((int)strlen(row->cells[i]) > widths[i])
                widths[i] = (int)strlen(row->cells[i]);
    LIST_EACH (row, &rows)
        print_row(out, row, widths);
    return true;
}

static const char *share(struct arena *arena, size_t some, size_t all)
{
    if (all == 1)
        return "its code";
    return arena_printf(arena, "%s of %s modules", text_number(arena, some), text_number(arena, all));
}

static void explain_file(FILE *out, struct arena *arena, const struct binary *binary, struct verdict verdict)
{
    size_t all = binary->modules.count;
    fprintf(out, "  %s: ", text_printable(arena, binary->path));
    if (verdict.kind == VERDICT_PARTIAL)
        fprintf(out, "%s can run, and %s cannot", share(arena, all - verdict.missing, all),
                text_number(arena, verdict.missing));
    else if (verdict.missing)
        fprintf(out, "%s cannot run", share(arena, verdict.missing, all));
    if (verdict.missing_member)
        fprintf(out, " (%s%s)", text_printable(arena, verdict.missing_member),
                verdict.missing > 1 ? ", ..." : "");
    if (verdict.from_ptx)
        fprintf(out, "%s%s will be compiled from PTX at load", verdict.missing ? "; " : "",
                share(arena, verdict.from_ptx, all));
    fputc('\n', out);
}

static void advise(FILE *out, struct arena *arena, unsigned capability)
{
    const char *toolkit = old_build_first_toolkit((int)capability);
    fprintf(out, "  For native code, build with %s", verdict_remedy(arena, capability));
    if (toolkit)
        fprintf(out, " (CUDA %s or later)", toolkit);
    fprintf(out, ";\n  for a PyTorch extension, with TORCH_CUDA_ARCH_LIST=%u.%u.\n", capability / 10,
            capability % 10);
}

static void explain_gpu(FILE *out, struct inspection *inspection, const struct gpu *gpu)
{
    struct arena *arena = &inspection->arena;
    bool seen[VERDICT_CANNOT_RUN + 1] = {0}, on_purpose = false, by_mistake = false;
    fprintf(out, "\nOn sm_%u%s:\n", gpu->capability,
            gpu->model ? arena_printf(arena, " (%s)", text_printable(arena, gpu->model)) : "");
    LIST_EACH (binary, &inspection->binaries) {
        struct verdict verdict = verdict_on(binary, gpu->capability);
        seen[verdict.kind] = true;
        if (verdict.kind == VERDICT_PARTIAL)
            *(!verdict.useless && ownership_is_vendor_library(binary->path) ? &on_purpose : &by_mistake) =
                true;
        if (verdict.kind >= VERDICT_JIT)
            explain_file(out, arena, binary, verdict);
    }
    if (by_mistake)
        fputs("  The first use of a module that cannot run fails with \"no kernel image is available\".\n",
              out);
    if (on_purpose)
        fputs("  NVIDIA's libraries carry modules for other GPUs on purpose, and choose among them.\n", out);
    if (seen[VERDICT_JIT] || seen[VERDICT_PARTIAL] || seen[VERDICT_CANNOT_RUN])
        advise(out, arena, gpu->capability);
    else
        fputs("  All the code listed runs natively.\n", out);
}

/* The table lists a target that even one module has, so this comes before it. */
static void name_useless_files(FILE *out, struct inspection *inspection)
{
    struct arena *arena = &inspection->arena;
    bool any = false;
    LIST_EACH (gpu, &inspection->gpus)
        LIST_EACH (binary, &inspection->binaries) {
            struct verdict verdict = verdict_on(binary, gpu->capability);
            size_t all = binary->modules.count;
            if (!verdict.useless || all == 1)
                continue;
            fprintf(out, "%s can run on sm_%u, so %s is useless on that GPU.\n",
                    share(arena, all - verdict.missing, all), gpu->capability,
                    text_printable(arena, binary->path));
            any = true;
        }
    if (any)
        fputc('\n', out);
}

void inspect_text(FILE *out, struct inspection *inspection)
{
    bool any_code = false;
    name_useless_files(out, inspection);
    if (!table(out, inspection))
        return;
    LIST_EACH (binary, &inspection->binaries) {
        any_code |= binary->modules.count != 0;
        if (binary->unlinked && !binary->modules.count)
            fprintf(out,
                    "\n%s: not judged: %s of IR for link-time optimisation; inspect the linked program\n",
                    text_printable(&inspection->arena, binary->path),
                    text_count(&inspection->arena, binary->unlinked, "module", "modules"));
    }
    if (!any_code)
        return;
    if (inspection->why_no_gpu)
        fprintf(out, "\nNo verdict, because %s. Name a GPU to get one: --arch sm_90\n",
                inspection->why_no_gpu);
    LIST_EACH (gpu, &inspection->gpus)
        explain_gpu(out, inspection, gpu);
}
