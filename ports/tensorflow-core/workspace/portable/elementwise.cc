// Upstream's cwise_op_*.cc register every type whatever the type macros say, and take many minutes to compile.

#include "tensorflow/core/kernels/cwise_ops_common.h"

namespace tensorflow {

REGISTER2(BinaryOp, CPU, "Add", functor::add, float, int32);
REGISTER2(BinaryOp, CPU, "AddV2", functor::add, float, int32);
REGISTER2(BinaryOp, CPU, "Sub", functor::sub, float, int32);
REGISTER2(BinaryOp, CPU, "Mul", functor::mul, float, int32);
REGISTER2(BinaryOp, CPU, "Maximum", functor::maximum, float, int32);
REGISTER2(BinaryOp, CPU, "Minimum", functor::minimum, float, int32);
REGISTER(BinaryOp, CPU, "Div", functor::div, float);
REGISTER(BinaryOp, CPU, "Div", functor::safe_div, int32);
REGISTER(BinaryOp, CPU, "RealDiv", functor::div, float);

REGISTER(UnaryOp, CPU, "Exp", functor::exp, float);
REGISTER(UnaryOp, CPU, "Rsqrt", functor::rsqrt, float);
REGISTER(UnaryOp, CPU, "Sigmoid", functor::sigmoid, float);
REGISTER(UnaryOp, CPU, "Sqrt", functor::sqrt, float);
REGISTER(UnaryOp, CPU, "Tanh", functor::tanh, float);

}  // namespace tensorflow
