#include "interpose/shared/options/nearest.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/text/index.h"
#include "tools/text/text.h"

static struct arena arena;

START_TEST(control_characters_are_spelled_out)
{
    ck_assert_str_eq(text_printable(&arena, "a\033[2Jb\n"), "a\\x1b[2Jb\\x0a");
    ck_assert_str_eq(text_printable(&arena, "\xc2\x9b \xff \xc0\xaf"), "\\u009b \\xff \\xc0\\xaf");
    ck_assert_str_eq(text_printable(&arena, "mod\xc3\xa8le.py"), "mod\xc3\xa8le.py");
    ck_assert_str_eq(text_utf8(&arena, "a\xff\n"), "a\xef\xbf\xbd\n");
}
END_TEST

static const char *const awkward[] = {"plain",       "",     "two words", "it's", "$(touch x); `id`",
                                      "a\nb\033'\\", "\xff*"};

START_TEST(a_shell_gives_back_the_quoted_word)
{
    const char *word = text_shell_word(&arena, awkward[_i]);
    ck_assert_str_eq(text_printable(&arena, word), word);
    ck_assert_str_eq(process_run("printf %%s %s", word).out, awkward[_i]);
}
END_TEST

START_TEST(numbers_are_grouped)
{
    ck_assert_str_eq(text_bytes(&arena, 1), "1 byte");
    ck_assert_str_eq(text_bytes(&arena, 33408), "33,408 bytes");
    ck_assert_str_eq(text_number(&arena, UINT64_MAX), "18,446,744,073,709,551,615");
}
END_TEST

START_TEST(the_nearest_word_is_found)
{
    const char *const words[] = {"guard", "strict", "record"};
    ck_assert_str_eq(nearest_word("strcit", words, 3), "strict");
    ck_assert_str_eq(nearest_word("REC", words, 3), "record");
}
END_TEST

START_TEST(an_index_keeps_the_first_value_of_each_key_as_it_grows)
{
    static char values[5000];
    struct index index = {0};
    for (int i = 0; i < COUNT(values); i++)
        index_put(&index, text_number(&index.arena, (uint64_t)i), &values[i]);
    for (int i = 0; i < COUNT(values); i++)
        ck_assert_ptr_eq(index_put(&index, text_number(&arena, (uint64_t)i), values), &values[i]);
    ck_assert_ptr_null(index_get(&index, "5,000"));
    index_release(&index);
    ck_assert_ptr_null(index_get(&index, "0"));
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, control_characters_are_spelled_out);
    tcase_add_loop_test(tests, a_shell_gives_back_the_quoted_word, 0, sizeof awkward / sizeof *awkward);
    tcase_add_test(tests, an_index_keeps_the_first_value_of_each_key_as_it_grows);
    tcase_add_test(tests, numbers_are_grouped);
    tcase_add_test(tests, the_nearest_word_is_found);
}
