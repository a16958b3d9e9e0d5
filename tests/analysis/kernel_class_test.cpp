#include "analysis/kernel_class.hpp"

#include <gtest/gtest.h>

namespace gpuwhy {
namespace {

TEST(KernelClasses, KnowTheCollectivesOfManyLibraries) {
  for (const char* name : {
           "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
           "void ncclKernel_Broadcast_RING_LL_Sum_int8_t(ncclWorkElem)",
           "ncclSymkDevKernel_AllGather_LL(ncclSymkDevWorkArgs)",
           "_Z23ncclDevKernel_Generic_424ncclDevKernelArgsStorageILm4096EE",
           "void rcclGenericKernel<2, false>(ncclDevKernelArgsStorage<4096ul>)",
           "mscclKernel_Sum_hip_bfloat16_Simple_false(ncclDevComm*, mscclAlgo*, mscclWork*)",
           "void mscclpp::executionKernel<__half, mscclpp::LL16Packet>(int)",
           "void deep_ep::intranode::notify_dispatch<8>(int const*)",
           "void deep_ep::internode_ll::combine<7168, 9>(void*)",
           "void dpsk::ep::internode::cached_notify<false>(int)",
           "void dpsk::ep::internode::dispatch_ll<true, 3, 10, 7168>(void*)",
           "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 8>(vllm::RankData*)",
           "_ZN5aiter26cross_device_reduce_2stageI14__hip_bfloat16Li8EEEvPNS_8RankDataE",
           "void sglang::cross_device_reduce_2stage<__half, 4>(sglang::RankData*)",
           "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(int)",
           "void (anonymous namespace)::two_shot_all_reduce_kernel_inplace<float, 16, 8>(float**)",
           "c10d::symmetric_memory::barrier_kernel(unsigned int**, int)",
           "void tensorrt_llm::kernels::oneShotAllReduceKernel<__half, 8>(AllReduceParams)",
           "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>()",
           "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>(int const*)",
           "void quickreduce::allreduce_prototype_twoshot<Q, __half>(int)",
           "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)2>(int, int)",
           "nvshmemi_signal_op_kernel(unsigned long*, unsigned long, int, int)",
           "void (anonymous namespace)::dispatchKernel<10u, true, true>(int*)",
           "void a2a_combine_recv_kernel<16>(int)",
           "void mori::moe::EpDispatchIntraNodeKernel<hip_bfloat16>(Args)",
           "kuserbuffers_pushrecv(int, int, int*)",
           "void stream_executor::gpu::RaggedAllToAllKernelImpl<4l>(void const*)",
       }) {
    EXPECT_EQ(classify_kernel(name), KernelClass::communication) << name;
  }
}

TEST(KernelClasses, DoNotTakeLocalWorkForCommunication) {
  for (const char* name : {
           "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)",
           "void dpsk::ep::cuda::get_dispatch_layout<256, 32, 8>(long const*)",
           "void dpsk::ep::CUB_200200::DeviceScanKernel<int>(int*)",
           "void dpsk::gemm::fp8_gemm_kernel<7168u>(float*)",
           "triton_poi_fused_add_all_reduce_4",
           "small_reduce_kernel(float*)",
           "void block_all_reduce_sum_f32_kernel<256>(float*)",
           "void fused_all_gather_gemm<float>(float*)",
           "void cub::DeviceReduceKernel<AllReduceOp>(ncclComm*)",
           "void flash::flash_fwd_splitkv_combine_kernel<T>(Params)",
           "combineKernel(float*)",
           "void at::native::_scatter_gather_elementwise_kernel<128, 4>(int)",
           "",
       }) {
    EXPECT_EQ(classify_kernel(name), KernelClass::other) << name;
  }
}

TEST(KernelClasses, TellFloat32FromOtherTypes) {
  for (const char* name : {
           "ampere_sgemm_128x64_nn",
           "void sgemm_largek_lds64<true, false, 6, 3, 4, 5, 2, 64>(float*)",
           "void implicit_convolve_sgemm<float, float, 128, 5, 5, 3, 3, 3, 1, false>(int)",
           "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize64x64x8_stage3_warpsize1x4x1_ffma",
           "void magma_sgemmEx_kernel<float, float, float, true, false, 6>(int)",
           "void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>(Params)",
       }) {
    EXPECT_EQ(classify_kernel(name), KernelClass::plain_matrix_math) << name;
  }
  for (const char* name : {
           "void implicit_convolve_sgemm<__half, __half, 128, 5, 5, 3, 3, 3, 1, false>(int)",
           "void implicit_convolve_sgemm<__nv_bfloat16, __nv_bfloat16, 128>(int)",
           "sm80_xmma_gemm_f16f16_f16f32_f32_tn_n_tilesize64x64x8_stage3_warpsize1x4x1_ffma",
           "void magma_sgemmEx_kernel<double, double, double, true, false, 6>(int)",
           "volta_fp16_sgemm_fp16_128x64_nn",
           "sm80_xmma_gemm_f32f32_tf32f32_f32_nn_n_tilesize128x128x16_tensor16x8x8",
       }) {
    EXPECT_EQ(classify_kernel(name), KernelClass::other) << name;
  }
}

TEST(KernelClasses, TellSendsAndReceivesFromCollectives) {
  EXPECT_TRUE(is_point_to_point("ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)"));
  EXPECT_TRUE(is_point_to_point("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*)"));
  EXPECT_TRUE(is_point_to_point("ncclKernel_Recv"));
  EXPECT_FALSE(is_point_to_point("ncclDevKernel_AllReduce_Sum_f32_RING_LL(SendRecv)"));
  EXPECT_FALSE(is_point_to_point("a2a_dispatch_send_kernel"));
}

}  // namespace
}  // namespace gpuwhy
