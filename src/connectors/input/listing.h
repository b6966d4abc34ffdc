/* listing.h: the files that an input names, as they are now. */
#ifndef WEIR_CONNECTORS_INPUT_LISTING_H
#define WEIR_CONNECTORS_INPUT_LISTING_H

#include <limits.h>

#include "base/arena.h"
#include "base/vector.h"
#include "connectors/input/inflow.h"

/* A directory, and which names under it are meant. */
typedef struct weir_selection {
    char root[PATH_MAX];    /* As typed, with its last slash. Empty for the working directory. */
    char pattern[PATH_MAX]; /* For fnmatch. Empty for all. */
    char kin[PATH_MAX];     /* What rotation may rename a selected file to. */
    bool is_literal;        /* The pattern is one name. */
    bool is_stdin;
    bool is_remote;
    weir_storage *storage; /* For a remote root: whoever lists it sets this. */
} weir_selection;

weir_status weir_selection_init(weir_selection *selection, const char *location, weir_error *err);
/* Whether a file or directory of this name, below the root, is read. */
bool weir_selects(const weir_selection *selection, const char *name);

typedef struct weir_file_facts {
    uint64_t node;  /* Stays through renames and writes. 0 if the storage has no such thing. */
    uint64_t stamp; /* Changes with the content. Never 0. */
    uint64_t size;
    weir_time modified;
} weir_file_facts;

typedef struct weir_listed_file {
    const char *name; /* Below the root. */
    weir_file_facts facts;
    bool selected; /* Otherwise it is only kin. */
    /* The rest is zero, for the caller. */
    bool claimed;
    bool skip;
} weir_listed_file;

/* All-zero is empty. */
typedef struct weir_listing {
    weir_arena names;
    WEIR_VECTOR(weir_listed_file) files; /* By name. */
    bool torn; /* A directory changed while it was read, so a file that was renamed may be missing. */
} weir_listing;

weir_status weir_listing_take(weir_listing *listing, const weir_selection *selection, weir_error *err);
void weir_listing_destroy(weir_listing *listing);
weir_listed_file *weir_listing_find(const weir_listing *listing, const char *name);

/* The root and a name, joined. */
typedef struct weir_path {
    char text[2 * PATH_MAX];
} weir_path;

void weir_selection_path(const weir_selection *selection, const char *name, weir_path *out);
/* Opens a listed file, and brings `facts` up to date. Close `out->fd` unless it is -1. */
weir_status weir_selection_open(const weir_selection *selection, const char *name, weir_file_facts *facts,
                                weir_origin *out, weir_error *err);
bool weir_facts_of(int fd, weir_file_facts *facts);
bool weir_can_see_writers(int fd);
/* Whether a process on this machine has the file open for writing. False where that cannot be known. */
bool weir_has_writer(int fd);

#endif
