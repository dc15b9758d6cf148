/* Preloaded, it says that UCC can use CUDA, which on the simulator it cannot. */
__attribute__((visibility("default"))) int ucc_mc_available(int type);
__attribute__((visibility("default"))) int ucc_ec_available(int type);

int ucc_mc_available(int type)
{
    return type <= 1 ? 0 : -1;
}

int ucc_ec_available(int type)
{
    return type <= 1 ? 0 : -1;
}
