// A question on the bottom line, and the answer as it is typed.
#pragma once

#include "tui/screen/widgets/pen.h"

typedef struct Prompt Prompt;

typedef enum { PROMPT_IGNORED, PROMPT_EDITED, PROMPT_ACCEPTED, PROMPT_CANCELLED } PromptResult;

// `suggestion` shows while the answer is empty. All the strings are copied.
Prompt *prompt_new(const char *question, const char *answer, const char *suggestion);
void prompt_free(Prompt *prompt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prompt, prompt_free)

PromptResult prompt_key(Prompt *prompt, int key);
const char *prompt_answer(const Prompt *prompt);
void prompt_draw(const Prompt *prompt, Pen *pen);
