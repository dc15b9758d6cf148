/* An intrusive, circular, doubly linked list. */
#ifndef GP_BASE_LIST_H
#define GP_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct gp_list {
    struct gp_list *next, *prev;
} gp_list_t;

#define GP_LIST_DEFINE(name)            gp_list_t name = {&(name), &(name)}
#define GP_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* The first item, or NULL. */
#define GP_LIST_FIRST(list, type, member) \
    (gp_list_empty(list) ? NULL : GP_OWNER((list)->next, type, member))

/* The body may remove `node`, but no other. */
#define GP_LIST_EACH(node, list)                                                           \
    for (gp_list_t * (node) = (list)->next, *node##_next = (node)->next; (node) != (list); \
         (node) = node##_next, node##_next = (node)->next)

static inline void gp_list_init(gp_list_t *list)
{
    list->next = list->prev = list;
}

/* On a node: whether it is in no list. */
static inline bool gp_list_empty(const gp_list_t *list)
{
    return list->next == list;
}

static inline void gp_list_insert_after(gp_list_t *place, gp_list_t *node)
{
    node->prev = place;
    node->next = place->next;
    place->next->prev = node;
    place->next = node;
}

static inline void gp_list_append(gp_list_t *list, gp_list_t *node)
{
    gp_list_insert_after(list->prev, node);
}

/* Harmless on an initialised node that is in no list. */
static inline void gp_list_remove(gp_list_t *node)
{
    node->prev->next = node->next;
    node->next->prev = node->prev;
    gp_list_init(node);
}

static inline void gp_list_move_to(gp_list_t *list, gp_list_t *node)
{
    gp_list_remove(node);
    gp_list_append(list, node);
}

/* Moves every node of `from` to the end of `list`. */
static inline void gp_list_splice(gp_list_t *list, gp_list_t *from)
{
    if (gp_list_empty(from))
        return;
    from->next->prev = list->prev;
    from->prev->next = list;
    list->prev->next = from->next;
    list->prev = from->prev;
    gp_list_init(from);
}

#endif
