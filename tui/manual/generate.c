// Fills a template from the tables of commands, options and keys: ptop-manual STYLE TEMPLATE.
// A line that is just @COMMANDS@, @OPTIONS@ or @KEYS@ becomes that table, in the given style.
#include "tui/option_table.h"
#include "tui/screen/actions.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    // Any may be NULL.
    void (*heading)(const char *title);
    void (*command)(const CommandSpec *command);
    void (*option)(const OptionSpec *option);
    void (*key)(const char *labels, const char *help);
} Style;

static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static const char *command_word(size_t command)
{
    return command == COMMAND_WATCH ? "watch" : command_specs[command].name;
}

static void print_commands_of(const OptionSpec *option, const char *separator)
{
    for (size_t i = 0, printed = 0; i < command_count; i++) {
        if (option->commands & 1U << i)
            printf("%s%s", printed++ ? separator : "", command_word(i));
    }
}

static void man_heading(const char *title)
{
    printf("## %s\n\n", title);
}

static void man_entry(const char *term, const char *text)
{
    putchar('*');
    print_escaped(term, "*_\\");
    fputs("*\n\t", stdout);
    print_escaped(text, "*_\\");
    fputs("\n\n", stdout);
}

static void man_command(const CommandSpec *command)
{
    g_autofree char *synopsis = command_synopsis(command);
    man_entry(synopsis, command->help);
}

static void man_option(const OptionSpec *option)
{
    g_autofree char *synopsis = option_synopsis(option);
    man_entry(synopsis, option->help);
}

static void markdown_heading(const char *title)
{
    printf("\n| %s | | commands |\n|---|---|---|\n", title);
}

static void markdown_cells(const char *term, const char *text)
{
    fputs("| `", stdout);
    print_escaped(term, "|");
    printf("` | %s |", text);
}

static void markdown_command(const CommandSpec *command)
{
    g_autofree char *synopsis = command_synopsis(command);
    markdown_cells(synopsis, command->help);
    putchar('\n');
}

static void markdown_option(const OptionSpec *option)
{
    g_autofree char *synopsis = option_synopsis(option);
    markdown_cells(synopsis, option->help);
    putchar(' ');
    print_commands_of(option, ", ");
    puts(" |");
}

// Both shells' templates read the same rows.
static void shell_command(const CommandSpec *command)
{
    g_autofree char *row = g_strconcat(command->name, ":", command->help, NULL);
    g_autofree char *quoted = g_shell_quote(row);
    if (*command->name)
        printf("        %s\n", quoted);
}

static void shell_option(const OptionSpec *option)
{
    g_autofree char *help = g_shell_quote(option->help);
    char letter[] = {option->letter, '\0'};
    printf("        %s '%s' '%s' '", option->name, letter, option->value ? option->value : "");
    print_commands_of(option, " ");
    printf("' %s\n", help);
}

static const Style styles[] = {
    {"man", man_heading, man_command, man_option, man_entry},
    {"markdown", markdown_heading, markdown_command, markdown_option, NULL},
    {"shell", NULL, shell_command, shell_option, NULL},
};

static void print_options(const Style *style)
{
    for (size_t i = 0; i < option_count; i++) {
        const char *group = option_specs[i].group;
        if (style->heading && (i == 0 || !g_str_equal(group, option_specs[i - 1].group)))
            style->heading(group);
        style->option(&option_specs[i]);
    }
}

static void print_keys(const Style *style)
{
    for (Action action = 0; action < ACTION_COUNT; action++) {
        const ActionInfo *info = action_info(action);
        if (info->group)
            style->heading(info->group);
        g_autofree char *labels = action_key_labels(action);
        style->key(labels, info->help);
    }
}

static void print_line(const Style *style, const char *line)
{
    if (g_str_equal(line, "@COMMANDS@")) {
        for (size_t i = 0; i < command_count; i++)
            style->command(&command_specs[i]);
    } else if (g_str_equal(line, "@OPTIONS@")) {
        print_options(style);
    } else if (g_str_equal(line, "@KEYS@") && style->key) {
        print_keys(style);
    } else {
        puts(line);
    }
}

int main(int argc, char **argv)
{
    const Style *style = NULL;
    for (size_t i = 0; argc == 3 && i < G_N_ELEMENTS(styles); i++)
        style = g_str_equal(argv[1], styles[i].name) ? &styles[i] : style;
    g_autofree char *template = NULL;
    if (!style || !g_file_get_contents(argv[2], &template, NULL, NULL)) {
        fputs("usage: ptop-manual man|markdown|shell TEMPLATE\n", stderr);
        return EXIT_USAGE;
    }
    g_auto(GStrv) lines = g_strsplit(g_strchomp(template), "\n", -1);
    for (char **line = lines; *line; line++)
        print_line(style, *line);
    return fflush(stdout) != 0;
}
