from threadpoolctl import threadpool_info, threadpool_limits

from cellnoise.runtime.blas import one_blas_thread


def threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_the_users_setting_comes_back_when_the_last_holder_leaves():
    first, second = one_blas_thread(), one_blas_thread()
    with one_blas_thread():
        pass  # which loads the libraries
    with threadpool_limits(2, "blas"):
        usual = threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == usual
