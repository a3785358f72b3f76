#include "tui/screen/widgets/console.h"

#include "tui/screen/actions.h"

#include <curses.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <term.h>

// The bytes of one key arrive together, so a lone Esc need not wait long to be told from them.
enum { ESCAPE_DELAY_MS = 5, DELETE_CHARACTER = 127, MOST_MOUSE_EVENTS = 8 };

struct Console {
    FILE *keyboard;
    SCREEN *curses; // NULL until the first frame
    Theme theme;
    bool ascii;
    MEVENT mouse[MOST_MOUSE_EVENTS]; // still to be read, the oldest last
    int mouse_count;
};

static bool can_move_cursor(void)
{
    int status = 0;
    if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return false;
    bool can = cursor_address != NULL;
    del_curterm(cur_term);
    return can;
}

Console *console_open(bool ascii, GError **error)
{
    if (!can_move_cursor()) {
        const char *type = g_getenv("TERM");
        g_set_error(
            error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
            "cannot draw on a terminal of type \"%s\": try TERM=xterm, or use `ptop record` "
            "and `ptop report`",
            type ? type : "");
        return NULL;
    }
    FILE *keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!keyboard) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "cannot read keys from /dev/tty (%s): use `ptop record` and `ptop report`",
                    g_strerror(errno));
        return NULL;
    }
    Console *console = g_new(Console, 1);
    *console = (Console){.keyboard = keyboard, .ascii = ascii};
    return console;
}

// Terminals send these whatever their description says.
static void define_common_keys(void)
{
    static const struct {
        const char *sequence;
        int code;
    } keys[] = {
        {"\033[A", KEY_UP},     {"\033[B", KEY_DOWN},   {"\033[C", KEY_RIGHT}, {"\033[D", KEY_LEFT},
        {"\033[H", KEY_HOME},   {"\033[F", KEY_END},    {"\033[1~", KEY_HOME}, {"\033[4~", KEY_END},
        {"\033[5~", KEY_PPAGE}, {"\033[6~", KEY_NPAGE}, {"\033[Z", KEY_BTAB},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (key_defined(keys[i].sequence) == 0)
            define_key(keys[i].sequence, keys[i].code);
    }
}

static void start_curses(Console *console)
{
    use_tioctl(TRUE);
    console->curses = newterm(NULL, stdout, console->keyboard);
    if (!console->curses)
        g_error("curses cannot start");
    raw();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    leaveok(stdscr, TRUE);
    typeahead(-1);
    curs_set(0);
    set_escdelay(ESCAPE_DELAY_MS);
    define_common_keys();
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    theme_init(&console->theme, console->ascii);
    // Until it has been suspended once, ncurses makes a system call for each move of the cursor.
    endwin();
}

void console_leave(Console *console)
{
    if (console->curses && !isendwin())
        endwin();
}

void console_close(Console *console)
{
    console_leave(console);
    if (console->curses)
        delscreen(console->curses);
    if (console->keyboard != stdin)
        fclose(console->keyboard);
    g_free(console);
}

const Theme *console_theme(const Console *console)
{
    return &console->theme;
}

int console_fd(const Console *console)
{
    return fileno(console->keyboard);
}

// Curses tells of a burst of events once, and hands them out newest first.
static void collect_mouse_events(Console *console)
{
    while (console->mouse_count < MOST_MOUSE_EVENTS &&
           getmouse(&console->mouse[console->mouse_count]) == OK)
        console->mouse_count++;
}

static bool translate_mouse(MEVENT event, Input *input)
{
    *input = (Input){.x = event.x, .y = event.y};
    if (event.bstate & BUTTON1_PRESSED)
        input->kind = INPUT_PRESS;
    else if (event.bstate & BUTTON1_RELEASED)
        input->kind = INPUT_RELEASE;
    else if (event.bstate & BUTTON4_PRESSED)
        input->kind = INPUT_WHEEL_UP;
    else if (event.bstate & BUTTON5_PRESSED)
        input->kind = INPUT_WHEEL_DOWN;
    return input->kind != INPUT_KEY;
}

// After an Esc: skips the rest of a sequence that curses does not know, lest its bytes act as keys.
static bool skip_unknown_sequence(void)
{
    int next = getch();
    if (next != '[' && next != 'O') {
        if (next != ERR)
            ungetch(next);
        return false;
    }
    do
        next = getch();
    while (next >= ' ' && next < '@');
    return true;
}

static int usual_key(int key)
{
    if (key == '\r' || key == FUNCTION_KEY(KEY_ENTER))
        return '\n';
    return key == '\b' || key == DELETE_CHARACTER ? FUNCTION_KEY(KEY_BACKSPACE) : key;
}

bool console_read(Console *console, Input *input)
{
    for (;;) {
        while (console->mouse_count > 0) {
            if (translate_mouse(console->mouse[--console->mouse_count], input))
                return true;
        }
        wint_t character = 0;
        int status = get_wch(&character);
        if (status == ERR)
            return false;
        int key = status == KEY_CODE_YES ? FUNCTION_KEY((int)character) : (int)character;
        if (key == FUNCTION_KEY(KEY_MOUSE)) {
            collect_mouse_events(console);
        } else if (key != FUNCTION_KEY(KEY_RESIZE) &&
                   !(key == ESCAPE_KEY && skip_unknown_sequence())) {
            *input = (Input){.kind = INPUT_KEY, .key = usual_key(key)};
            return true;
        }
    }
}

Box console_begin_frame(Console *console)
{
    if (!console->curses)
        start_curses(console);
    erase();
    return (Box){.width = COLS, .height = LINES};
}

void console_end_frame(G_GNUC_UNUSED Console *console)
{
    refresh();
}

void console_refit(G_GNUC_UNUSED Console *console)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}
