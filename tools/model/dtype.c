#include "tools/model/dtype.h"

#include <string.h>

/* Plain char is missing, because like void it often stands for any data. */
static const struct dtype {
    const char *name;
    uint32_t size;
    const char *triton, *cpp; /* each spelling ends with a bar */
} dtypes[] = {
    {"bool", 1, "i1|", "bool|"},
    {"int8", 1, "i8|", "signed char|"},
    {"uint8", 1, "", "unsigned char|"},
    {"int16", 2, "i16|", "short|short int|"},
    {"uint16", 2, "", "unsigned short|short unsigned int|"},
    {"int32", 4, "i32|", "int|"},
    {"uint32", 4, "", "unsigned int|unsigned|"},
    {"int64", 8, "i64|", "long|long long|long int|long long int|"},
    {"uint64", 8, "", "unsigned long|unsigned long long|long unsigned int|long long unsigned int|"},
    {"float16", 2, "f16|", "__half|c10::Half|cutlass::half_t|phi::dtype::float16|Eigen::half|_Float16|"},
    {"bfloat16", 2, "bf16|", "__nv_bfloat16|c10::BFloat16|cutlass::bfloat16_t|phi::dtype::bfloat16|"},
    {"float32", 4, "f32|", "float|"},
    {"float64", 8, "f64|", "double|"},
    {"float8_e4m3fn", 1, "f8E4M3FN|", "__nv_fp8_e4m3|c10::Float8_e4m3fn|cutlass::float_e4m3_t|"},
    {"float8_e5m2", 1, "f8E5M2|", "__nv_fp8_e5m2|c10::Float8_e5m2|cutlass::float_e5m2_t|"},
    {"complex64", 8, "", "c10::complex<float>|thrust::complex<float>|std::complex<float>|"},
    {"complex128", 16, "", "c10::complex<double>|thrust::complex<double>|std::complex<double>|"},
};
static const struct dtype *const end = dtypes + sizeof dtypes / sizeof *dtypes;

uint32_t dtype_size(const char *dtype)
{
    for (const struct dtype *row = dtypes; dtype && row < end; row++)
        if (strcmp(row->name, dtype) == 0)
            return row->size;
    return 0;
}

bool dtype_is_integer(const char *dtype)
{
    return dtype && strstr(dtype, "int");
}

static bool is_spelled(const char *spellings, const char *type, size_t length)
{
    for (; *spellings; spellings = strchr(spellings, '|') + 1)
        if (strcspn(spellings, "|") == length && memcmp(spellings, type, length) == 0)
            return true;
    return false;
}

const char *dtype_from_cpp(const char *type, size_t length)
{
    for (const struct dtype *row = dtypes; row < end; row++)
        if (is_spelled(row->cpp, type, length))
            return row->name;
    return NULL;
}

const char *dtype_from_triton(const char *type, size_t length)
{
    for (const struct dtype *row = dtypes; row < end; row++)
        if (is_spelled(row->triton, type, length))
            return row->name;
    return NULL;
}
