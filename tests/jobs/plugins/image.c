/* A plugin that only holds GPU code. The other build is laid out alike, and its kernel has more parameters.
 */
#ifdef OTHER
#define MORE ", .param .u64 e, .param .u64 f, .param .u64 g"
#else
#define MORE "                                             "
#endif

const char image[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry fill_bytes(.param .u64 a, .param .u64 b, .param .u64 c, .param .u32 d" MORE
    ") { .reg .u64 r; ret; }\n";
