/* Preloaded, it passes the real UCX off as a release whose insides gpupath does not know. */
__attribute__((visibility("default"))) void ucp_get_version(unsigned *major, unsigned *minor,
                                                            unsigned *patch);

void ucp_get_version(unsigned *major, unsigned *minor, unsigned *patch)
{
    *major = 1;
    *minor = 99;
    *patch = 0;
}
