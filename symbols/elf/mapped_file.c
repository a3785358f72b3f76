#include "symbols/elf/mapped_file.h"

#include "symbols/elf/process_image.h"
#include "symbols/elf/target_root.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

typedef struct {
    FilePool *pool;
    pid_t tid;
    const Mapping *mapping;
    GError *unusable; // the right file was found, and this is wrong with it
    bool denied;
} Search;

static bool is_same_inode(const struct stat *status, const Mapping *mapping)
{
    return status->st_dev == mapping->device && status->st_ino == mapping->inode;
}

bool mapped_file_has_identity(const ElfFile *elf, const Mapping *mapping)
{
    return is_same_inode(&elf->status, mapping);
}

static bool is_on_overlay(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

// On overlayfs, btrfs and the like, stat() and the mapping give different devices, and overlayfs
// may put the layer's number in the inode's top bits. The build-id in memory then decides.
static ElfFile *accept_lookalike(Search *search, int fd, const char *path, bool same_number)
{
    g_autoptr(ElfFile) elf = elf_file_open(search->pool, fd, path, NULL);
    if (!elf)
        return NULL;
    ImageMatch match = process_image_compare(search->tid, search->mapping, elf);
    if (match == IMAGE_SAME || (match == IMAGE_UNKNOWN && same_number))
        return g_steal_pointer(&elf);
    return NULL;
}

static ElfFile *try_path(Search *search, int root, const char *path)
{
    struct stat status;
    int fd = search->unusable ? -1 : open_regular_file(root, path, &status);
    if (fd < 0) {
        search->denied |= errno == EACCES && path == search->mapping->path;
        return NULL;
    }
    g_autofree char *lasting_path = path_through_root(root, search->mapping->path);
    // Writing to a file of a lower layer gives it new contents under its old inode number.
    if (is_same_inode(&status, search->mapping) && !is_on_overlay(fd))
        return elf_file_open(search->pool, fd, lasting_path, &search->unusable);
    return accept_lookalike(search, fd, lasting_path,
                            (uint32_t)status.st_ino == (uint32_t)search->mapping->inode);
}

static ElfFile *try_through_proc(Search *search)
{
    const Mapping *mapping = search->mapping;
    g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                              search->tid, mapping->start, mapping->end);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", search->tid);
    g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", search->tid, mapping->path);
    // Even map_files is checked: by now the process may have mapped something else there.
    const char *paths[] = {mapped, program, rooted};
    ElfFile *elf = NULL;
    for (size_t i = 0; !elf && i < G_N_ELEMENTS(paths); i++)
        elf = try_path(search, OWN_ROOT, paths[i]);
    return elf;
}

ElfFile *mapped_file_open(FilePool *pool, pid_t tid, int root, const Mapping *mapping,
                          GError **error)
{
    Search search = {.pool = pool, .tid = tid, .mapping = mapping};
    ElfFile *elf = try_path(&search, root, mapping->path);
    if (!elf && root != OWN_ROOT)
        elf = try_path(&search, OWN_ROOT, mapping->path);
    if (!elf)
        elf = try_through_proc(&search);
    if (!elf && !search.unusable)
        elf = process_image_copy(pool, tid, mapping);
    if (search.unusable)
        g_propagate_error(error, search.unusable);
    else if (!elf && search.denied)
        symbols_fail(error, "this user may not read it; run ptop with sudo");
    else if (!elf)
        symbols_fail(error, "it was deleted or replaced%s",
                     geteuid() == 0 ? "" : "; run ptop with sudo to read the mapped copy");
    return elf;
}
