// From names to addresses: functions, source lines and variables, for exact probes.
//
// All addresses are the module's own. Calls that take a LineResolver follow its rule of one thread
// at a time, and block; any thread may call the others, which read the whole symbol table.
#pragma once

#include "symbols/lines.h"

typedef enum {
    PIECE_MAIN,  // calls enter at its start
    PIECE_CLONE, // .isra, .constprop: some calls enter here instead, with other parameters
    PIECE_PART,  // .part: called by the main piece, or by an inlined copy of its beginning
    PIECE_COLD,  // .cold: reached by a jump from another piece
} PieceKind;

typedef struct {
    uint64_t start, size; // the size is 0 if nothing tells it
    PieceKind kind;
} Piece;

typedef struct {
    char *name; // as in Symbol
    uint64_t variant;
    bool is_ifunc;  // its pieces are the resolver's, which returns the implementation
    GArray *pieces; // of Piece, in the order of PieceKind; never empty
} FoundFunction;

void found_function_free(FoundFunction *function);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FoundFunction, found_function_free)

// The FoundFunctions that have `name` or an alias of that name: mangled, or demangled with or
// without the parameter list. The caller owns the array, which frees them.
GPtrArray *module_find_functions(Module *module, const char *name);
// The function with a piece that holds `address`, named or not; NULL if its bounds are unknown.
FoundFunction *module_function_at(Module *module, uint64_t address);
// Up to `most` names that contain `name` or differ from it by a slip of the hand, best first. The
// caller frees the vector.
char **module_similar_names(Module *module, const char *name, size_t most);

typedef struct {
    uint64_t address;
    char *file; // the full path
    uint32_t line;
    // The statement starts at another site. This is a later part of it, or else a duplicate.
    bool is_doubtful;
} SourceSite;

// Each returns an array of SourceSites, by address, which the caller owns and which frees their
// files. It is empty if nothing matches, and NULL with an error if there is no debug information.

// One site for each copy, inlined or not, of a line. `file` is the end of a path, in whole parts.
// If the line has no code, the sites are those of the next line that has.
GArray *line_resolver_find_line(LineResolver *resolver, Module *module, const char *file,
                                uint32_t line, GError **error);
// The entry of each inlined copy of a function, named as for module_find_functions(), with the file
// and line of the call.
GArray *line_resolver_find_inlined(LineResolver *resolver, Module *module, const char *function,
                                   GError **error);

// Where the body of the function that starts at `entry` begins. In unoptimised code its parameters
// reach their places only there. Gives `entry` itself if unknown.
uint64_t line_resolver_skip_prologue(LineResolver *resolver, Module *module, uint64_t entry);

typedef struct {
    uint8_t size; // in bytes, from 1 to 8; 0 when unknown
    bool is_signed;
} IntegerType;

enum { MOST_INTEGER_PARAMETERS = 8, MOST_VARIABLE_LOADS = 8 };

typedef struct {
    // In the order of the integer registers that they arrive in. From a parameter on whose passing
    // is not that plain, such as a structure, they are unknown.
    IntegerType parameters[MOST_INTEGER_PARAMETERS];
    IntegerType result;
} Signature;

// Of the out-of-line function that holds `address`; all unknown without debug information.
Signature line_resolver_find_signature(LineResolver *resolver, Module *module, uint64_t address);

typedef enum {
    BASE_CONSTANT, // zero
    BASE_REGISTER, // the contents of `dwarf_register`, which may be a vector register
    BASE_CFA,      // the canonical frame address
    BASE_MODULE,   // the module's load bias
} VariableBase;

// How to get an integer. Start with base + offset. For each load, replace the value with what
// memory holds at value + loads[i]: 8 bytes, or for the last load `type.size` bytes. Then take
// `bit_size` bits from bit `bit_offset` up, and extend the sign if the type is signed.
// So with no loads it is in a register or constant; a local in the frame has one; `p->x` one more.
typedef struct {
    VariableBase base;
    uint16_t dwarf_register;
    int64_t offset;
    uint8_t load_count;
    int64_t loads[MOST_VARIABLE_LOADS];
    IntegerType type;
    uint8_t bit_offset,
        bit_size; // 0 and 8 * type.size, unless it is a bit-field or part of a register
} Variable;

// Finds a parameter, local or global, such as "x", "a.b" or "p->field", as it is just before the
// instruction at `address` runs. The error says if it is optimised out, no integer or pointer, or
// unknown, and then lists the names that there are.
bool line_resolver_find_variable(LineResolver *resolver, Module *module, uint64_t address,
                                 const char *expression, Variable *variable, GError **error);
