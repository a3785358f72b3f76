ptop(1)

# NAME

ptop - top for the functions of a running process

# DESCRIPTION

ptop samples the stacks of a process and shows, live, where its time goes. It
needs no root, no frame pointers and no restart. One key then measures a
function's exact call counts and latency, and another shows where threads wait.

Where standard output is not a terminal, *ptop -p PID -d 5* prints a text
report. As a file's name, *-* is standard input or output.

# COMMANDS

@COMMANDS@
# OPTIONS

*ptop COMMAND --help* lists the options that a command takes.

@OPTIONS@
# KEYS

@KEYS@
# SIGNALS

SIGUSR1 starts or stops profiling. SIGUSR2 saves a snapshot.

# EXIT STATUS

0 on success, 1 on a failure, 2 on wrong usage, and 3 when *diff* finds a
regression. *record -- COMMAND* passes on the command's status.

# ENVIRONMENT

*NO\_COLOR*
	turns colours off

*DEBUGINFOD\_URLS*
	the servers for *--debuginfod*

*XDG\_STATE\_HOME*
	the last profile is kept in the folder _ptop_ there

# CAVEATS

Where perf events are denied, ptop stops each running thread briefly with
*ptrace*(2). A blocking write may then return a short count, and a timeout may
start again. _engines.md_, among the installed documents, lists all that a
target can notice.

# SEE ALSO

*perf*(1), *top*(1), and _guide.md_ in _share/doc/ptop_
