// The terminal: starts and ends curses, and reads keys and the mouse.
#pragma once

#include "tui/screen/widgets/pen.h"

typedef struct Console Console;

typedef enum { INPUT_KEY, INPUT_PRESS, INPUT_RELEASE, INPUT_WHEEL_UP, INPUT_WHEEL_DOWN } InputKind;

typedef struct {
    InputKind kind;
    int key; // as in actions.h
    int x, y;
} Input;

// Checks that the terminal will do, and leaves it as it is until the first frame.
Console *console_open(bool ascii, GError **error);
// Restores the terminal.
void console_close(Console *console);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Console, console_close)

const Theme *console_theme(const Console *console);
// Readable when there is input.
int console_fd(const Console *console);
// Takes the next input, or returns false at once.
bool console_read(Console *console, Input *input);

// A frame is drawn from blank, into the returned box; only what changed reaches the terminal.
Box console_begin_frame(Console *console);
void console_end_frame(Console *console);
// Learns the terminal's size anew, and makes the next frame repaint everything.
void console_refit(Console *console);
// Gives the terminal back to the shell until the next frame.
void console_leave(Console *console);
