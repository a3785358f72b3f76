#include "tui/screen/widgets/prompt.h"

#include "tui/screen/actions.h"

#include <curses.h>
#include <limits.h>

struct Prompt {
    char *question, *suggestion;
    GString *answer;
};

Prompt *prompt_new(const char *question, const char *answer, const char *suggestion)
{
    Prompt *prompt = g_new(Prompt, 1);
    *prompt = (Prompt){g_strdup(question), g_strdup(suggestion), g_string_new(answer)};
    return prompt;
}

void prompt_free(Prompt *prompt)
{
    g_free(prompt->question);
    g_free(prompt->suggestion);
    g_string_free(prompt->answer, TRUE);
    g_free(prompt);
}

static void erase_character(GString *text)
{
    const char *last = g_utf8_find_prev_char(text->str, text->str + text->len);
    g_string_truncate(text, last ? (size_t)(last - text->str) : 0);
}

PromptResult prompt_key(Prompt *prompt, int key)
{
    GString *answer = prompt->answer;
    switch (key) {
    case '\n':
        return PROMPT_ACCEPTED;
    case ESCAPE_KEY:
    case CONTROL_KEY('C'):
        return PROMPT_CANCELLED;
    case FUNCTION_KEY(KEY_BACKSPACE):
        erase_character(answer);
        return PROMPT_EDITED;
    case CONTROL_KEY('W'):
        do
            erase_character(answer);
        while (answer->len && g_ascii_isalnum(answer->str[answer->len - 1]));
        return PROMPT_EDITED;
    case CONTROL_KEY('U'):
        g_string_truncate(answer, 0);
        return PROMPT_EDITED;
    default:
        if (key < ' ' || !g_unichar_validate((gunichar)key))
            return PROMPT_IGNORED;
        if (answer->len < PATH_MAX)
            g_string_append_unichar(answer, (gunichar)key);
        return PROMPT_EDITED;
    }
}

const char *prompt_answer(const Prompt *prompt)
{
    return prompt->answer->str;
}

void prompt_draw(const Prompt *prompt, Pen *pen)
{
    pen_format(pen, STYLE_KEY, "%s ", prompt->question);
    // The end of a long answer is where the typing goes on.
    const char *tail = prompt->answer->str;
    glong excess = g_utf8_strlen(tail, -1) - pen_room(pen);
    tail = g_utf8_offset_to_pointer(tail, MAX(excess, 0));
    while (*tail && text_width(tail) >= pen_room(pen))
        tail = g_utf8_next_char(tail);
    pen_text(pen, STYLE_PLAIN, tail);
    pen_text(pen, STYLE_SELECTED, " ");
    if (!prompt->answer->len)
        pen_text(pen, STYLE_DIM, prompt->suggestion);
}
