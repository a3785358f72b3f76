// `jit MILLISECONDS NAME...` runs one piece of generated code for that much CPU time under each
// name in turn, which it appends to its perf map.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// push %rbp; mov %rsp,%rbp; mov $0x100000,%eax; 1: dec %eax; jnz 1b; pop %rbp; ret
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0xb8, 0,    0,   0x10,
                                     0,    0xff, 0xc8, 0x75, 0xfc, 0x5d, 0xc3};

int main(int argc, char **argv)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    void *code = mmap(NULL, sizeof loop, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!map || code == MAP_FAILED)
        return 1;
    memcpy(code, loop, sizeof loop);
    for (int i = 2; i < argc; i++) {
        fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof loop, argv[i]);
        fflush(map);
        puts(path);
        fflush(stdout);
        for (clock_t end = clock() + strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
             clock() < end;)
            ((void (*)(void))code)();
    }
    return fclose(map);
}
