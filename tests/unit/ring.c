#include "unit.h"

#include "base/settings.h"
#include "transport/ring.h"

#include <sys/stat.h>

TEST(slots_never_overlap_and_come_back)
{
    const size_t unit = GP_RING_UNIT;
    gp_ring_t *ring = gp_ring_create(4 * unit, GP_BUS_ID_NONE);
    char *one = gp_ring_take(ring, 1);
    char *two = gp_ring_take(ring, unit + 1);
    assert_ptr_equal(two, one + unit);
    gp_ring_give(ring, one, 1);
    assert_null(gp_ring_take(ring, 2 * unit)); /* two units are free, but not side by side */
    gp_ring_give(ring, two, unit + 1);
    assert_ptr_equal(gp_ring_take(ring, 4 * unit), ring->base);
    gp_ring_destroy(ring);
}

TEST(it_is_private_and_has_no_name)
{
    struct stat info;
    gp_ring_t *ring = gp_ring_create(2 * (size_t)GP_RING_UNIT, GP_BUS_ID_NONE);
    assert_int_equal(fstat(ring->id.fd, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
    assert_int_equal(info.st_nlink, 0);
    gp_ring_destroy(ring);
}

/* What a rank in another PID namespace would find under the same numbers. */
TEST(another_file_is_not_mistaken_for_it)
{
    gp_ring_t *ring = gp_ring_create(2 * (size_t)GP_RING_UNIT, GP_BUS_ID_NONE);
    gp_ring_t *other = gp_ring_create(2 * (size_t)GP_RING_UNIT, GP_BUS_ID_NONE);
    gp_ring_t *view = gp_ring_attach(&ring->id, 0);
    ring->base[5] = 'x';
    assert_int_equal(view->base[5], 'x');
    gp_ring_id_t mistaken = ring->id;
    mistaken.fd = other->id.fd;
    assert_null(gp_ring_attach(&mistaken, 0));
    gp_ring_destroy(view);
    gp_ring_destroy(other);
    gp_ring_destroy(ring);
}

RUN_TESTS(cmocka_unit_test(slots_never_overlap_and_come_back),
          cmocka_unit_test(it_is_private_and_has_no_name),
          cmocka_unit_test(another_file_is_not_mistaken_for_it))
