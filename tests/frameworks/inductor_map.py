"""Prints the map of made-up code in Inductor's form.

The kernel serves twice, and the second time only the look-up can be placed. Two lines call bmm, so only the
call with a stack of its own can.
"""

from cufence_inductor import source_map

GRAPH = """
        # File: /m.py:4 in f, code: rows = self.table(ids)
        embedding: "f32[8, 4]" = torch.ops.aten.embedding.default(arg0_1, arg1_1)
        # File: /m.py:5 in f, code: x = (rows * 2).sin()
        mul: "f32[8, 4]" = torch.ops.aten.mul.Tensor(embedding, 2)
        sin: "f32[8, 4]" = torch.ops.aten.sin.default(mul)
        # File: /m.py:6 in f, code: y = (x * 3).sin() @ w
        mul_1: "f32[8, 4]" = torch.ops.aten.mul.Tensor(sin, 3)
        sin_1: "f32[8, 4]" = torch.ops.aten.sin.default(mul_1)
        mm: "f32[8, 4]" = torch.ops.aten.mm.default(sin_1, arg2_1)
        bmm: "f32[1, 8, 4]" = torch.ops.aten.bmm.default(mm, mm)
        # No stacktrace found for following nodes
        bmm_1: "f32[1, 8, 4]" = torch.ops.aten.bmm.default(bmm, bmm)
"""
CODE = """# Topologically Sorted Source Nodes: [rows, x]
#   %arg0_1 : Tensor "f32[9, 4]" = PlaceHolder[target=arg0_1]
#   %embedding : Tensor "f32[8, 4]"[num_users=1] = call_function[target=torch.ops.aten.embedding.default]
#   %mul : Tensor "f32[8, 4]"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor]
#   %sin : Tensor "f32[8, 4]"[num_users=1] = call_function[target=torch.ops.aten.sin.default]
fused_0 = async_compile.triton('fused_0', '''
''')
def call(args):
    buf0 = empty_strided_cuda((8, 4), (4, 1), torch.float32)
    # Topologically Sorted Source Nodes: [rows, x]
    fused_0.run(arg1_1, arg0_1, buf0, 32, stream=stream0)
    # Topologically Sorted Source Nodes: [rows_1, y]
    fused_0.run(arg1_1, arg0_1, buf1, 32, stream=stream0)
    extern_kernels.mm(buf1, arg2_1, out=buf2)
    extern_kernels.bmm(buf2, buf2, out=buf3)
    buf4 = torch.ops.aten.bmm.default(buf3, buf3)
"""
STACKS = [(16, '  File "/m.py", line 7, in f\n    g(y)\n  File "/n.py", line 9, in g\n    y @ y\n')]

print(source_map(CODE, GRAPH, STACKS), end="")
