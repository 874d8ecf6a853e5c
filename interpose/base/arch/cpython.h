/* Byte offsets in CPython's structures, for ordinary x86-64 builds. */
#pragma once

/* From 3.12 on. Each hook walks the frames, so it has these as constants. */
enum {
    FRAME_CODE = 0,
    FRAME_PREVIOUS = 8,
    FRAME_POSITION = 56,
    CODE_SERIAL = 92 /* a number that no other code object has had */
};

static const struct cpython_layout {
    int minor;
    int top, top_inner;   /* thread state to innermost frame; -1 if there is no second step */
    int previous, code;   /* in a frame */
    int position, scale;  /* an int to multiply by `scale`; with scale 0 a pointer into the bytecode */
    int bytecode;         /* in a code object */
    int first_line, file; /* the name follows the file, and then the table of lines */
    int ascii, wide;      /* where a compact string's characters start */
    int owner; /* in a frame, from 3.12 on: from 3 up, it is one of the interpreter's own entry frames */
} cpython_layouts[] = {
    {7, 24, -1, 24, 32, 104, 1, 0, 36, 96, 48, 72, 0},
    {8, 24, -1, 24, 32, 104, 1, 0, 40, 104, 48, 72, 0},
    {9, 24, -1, 24, 32, 104, 1, 0, 40, 104, 48, 72, 0},
    {10, 24, -1, 24, 32, 96, 2, 0, 40, 104, 48, 72, 0},
    {11, 56, 8, 48, 32, 56, 0, 184, 72, 112, 48, 72, 0},
    {12, 56, 0, FRAME_PREVIOUS, FRAME_CODE, FRAME_POSITION, 0, 192, 68, 112, 40, 56, 70},
    {13, 72, -1, FRAME_PREVIOUS, FRAME_CODE, FRAME_POSITION, 0, 200, 68, 112, 40, 56, 70},
    {14, 72, -1, FRAME_PREVIOUS, FRAME_CODE, FRAME_POSITION, 0, 208, 68, 112, 40, 56, 74},
    {15, 72, -1, FRAME_PREVIOUS, FRAME_CODE, FRAME_POSITION, 0, 208, 68, 112, 40, 56, 74},
};
enum {
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16,
    BYTES_DATA = 32,
    STRING_HASH = 24,
    STRING_STATE = 32,
    STRING_COMPACT = 32,
    STRING_ASCII = 64,
    REFERENCE_TAG = 7,
    CODE_EVENT_DESTROY = 1
};
