// The screen's parts that need no terminal: keys, names, wrapping, transcripts and messages.
#include "tests/support/programs.h"
#include "tui/screen/actions.h"
#include "tui/screen/state/messages.h"
#include "tui/screen/state/transcript.h"
#include "tui/screen/widgets/pen.h"
#include "tui/screen/widgets/short_name.h"

#include <stdio.h>
#include <string.h>

static void every_key_has_one_action(G_GNUC_UNUSED void **state)
{
    for (Action action = 0; action < ACTION_COUNT; action++) {
        const ActionInfo *info = action_info(action);
        assert_true(info->keys[0] && info->hint && info->help);
        for (size_t i = 0; i < MAX_ACTION_KEYS && info->keys[i]; i++)
            assert_int_equal(action_for_key(info->keys[i]), action);
    }
    assert_int_equal(action_for_key(0), ACTION_NONE);
}

static void the_manual_lists_exactly_the_keys_of_the_action_table(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) keys = g_string_new("## Keys\n");
    for (Action action = 0; action < ACTION_COUNT; action++) {
        const ActionInfo *info = action_info(action);
        if (info->group)
            g_string_append_printf(keys, "\n| %s | |\n|---|---|\n", info->group);
        g_autofree char *labels = action_key_labels(action);
        g_autoptr(GString) quoted = g_string_new(labels);
        g_string_replace(quoted, " ", "` `", 0);
        g_string_append_printf(keys, "| `%s` | %s |\n", quoted->str, info->help);
    }
    g_string_append_c(keys, '\n');
    g_autofree char *manual = NULL;
    assert_true(g_file_get_contents(SOURCE_ROOT "/docs/screen.md", &manual, NULL, NULL));
    if (!strstr(manual, keys->str)) {
        fputs(keys->str, stderr);
        fail_msg("docs/screen.md should hold the text above");
    }
}

static void names_lose_detail_in_order(G_GNUC_UNUSED void **state)
{
    static const char vector[] = "std::vector<std::pair<int, Box<char> > >::push_back(Item const&)";
    static const struct {
        const char *name;
        int width;
        const char *shortened;
    } cases[] = {
        {vector, 70, vector},
        {vector, 55, "std::vector<std::pair<…> >::push_back(Item const&)"},
        {vector, 30, "std::vector<…>::push_back(…)"},
        {vector, 25, "vector<…>::push_back(…)"},
        {vector, 3, "push_back(…)"},
        {"ns::Stream::operator<<(char const*)", 14, "operator<<(…)"},
        {"ns::Call<int>::operator()(int) const", 30, "Call<…>::operator()(…) const"},
        {"llvm::(anonymous namespace)::Pass::run()", 20, "llvm::Pass::run()"},
        {"<alloc::vec::Vec<u8> as core::ops::drop::Drop>::drop", 25, "<Vec<…> as Drop>::drop"},
        {"app::server::serve::{closure#0}", 10, "serve::{closure#0}"},
        {"github.com/user/store/index.(*Tree).Insert", 25, "index.(*Tree).Insert"},
        {"broken>>)(<", 4, "broken>>)(…"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *shortened = short_name(cases[i].name, cases[i].width);
        assert_string_equal(shortened, cases[i].shortened);
    }
}

static void text_wraps_at_spaces_and_inside_long_words(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) lines = wrap_text("one two three abcdefghij\n", 7);
    g_ptr_array_add(lines, NULL);
    g_autofree char *joined = g_strjoinv("|", (char **)lines->pdata);
    assert_string_equal(joined, "one two|three|abcdefg|hij\\x0a");
    g_autoptr(GPtrArray) cramped = wrap_text("ab", -1);
    assert_int_equal(cramped->len, 2);
}

static void a_transcript_is_plain_text_however_it_is_cut(G_GNUC_UNUSED void **state)
{
    static const char bytes[] = "\033[1;31mred\033(B\033[m\r\n\033]0;title\033\\a\tb\r\n"
                                "1%\r99%\r\n\033]never ends\nabé\bc";
    static const char *const lines[] = {"red", "a       b", "99%", "", "abc"};
    for (size_t cut = 0; cut < sizeof bytes; cut++) {
        g_autoptr(Transcript) transcript = transcript_new();
        transcript_feed(transcript, bytes, cut);
        transcript_feed(transcript, bytes + cut, sizeof bytes - 1 - cut);
        assert_int_equal(transcript_end(transcript), G_N_ELEMENTS(lines));
        for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
            assert_string_equal(transcript_line(transcript, i), lines[i]);
    }
}

static void a_transcript_is_bounded(G_GNUC_UNUSED void **state)
{
    g_autoptr(Transcript) transcript = transcript_new();
    g_autofree char *endless = g_strnfill(TRANSCRIPT_LINE_BYTES, 'x');
    for (int i = 0; i < TRANSCRIPT_LINES + 5; i++)
        transcript_feed(transcript, endless, TRANSCRIPT_LINE_BYTES);
    assert_int_equal(transcript_first(transcript), 5);
    assert_int_equal(transcript_end(transcript), TRANSCRIPT_LINES + 5);
    assert_string_equal(transcript_line(transcript, 5), endless);
}

static void a_notice_outlasts_a_flood_of_notifications(G_GNUC_UNUSED void **state)
{
    Messages messages;
    messages_init(&messages);
    messages_add(&messages, MESSAGE_NOTICE, "disk full");
    for (int i = 0; i < 5000; i++)
        messages_add(&messages, MESSAGE_NOTIFICATION, "saved %d", i);
    assert_int_equal(messages.showing->len, 2);
    assert_string_equal(((Message *)messages.showing->pdata[0])->text, "disk full");
    assert_string_equal(((Message *)messages.showing->pdata[1])->text, "saved 4999");
    messages_dismiss(&messages);
    assert_int_equal(messages.unread, 1);
    assert_string_equal(((Message *)messages.log->pdata[0])->text, "disk full");
    messages_clear(&messages);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_has_one_action),
        cmocka_unit_test(the_manual_lists_exactly_the_keys_of_the_action_table),
        cmocka_unit_test(names_lose_detail_in_order),
        cmocka_unit_test(text_wraps_at_spaces_and_inside_long_words),
        cmocka_unit_test(a_transcript_is_plain_text_however_it_is_cut),
        cmocka_unit_test(a_transcript_is_bounded),
        cmocka_unit_test(a_notice_outlasts_a_flood_of_notifications),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
