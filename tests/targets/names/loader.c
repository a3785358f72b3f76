// `loader MILLISECONDS LIBRARY...` loads each library in turn, prints where, runs it for that much
// CPU time, and unloads it. After "--" comes a command to exec.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "--") == 0)
            return execvp(argv[i + 1], argv + i + 1);
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*run)(void) = library ? (void (*)(void))dlsym(library, "run") : NULL;
        if (!run)
            return 1;
        printf("%p\n", (void *)run);
        fflush(stdout);
        for (clock_t end = clock() + strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
             clock() < end;)
            run();
        dlclose(library);
    }
    return 0;
}
