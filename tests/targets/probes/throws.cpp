// Calls a function 1,000 times, and an exception leaves it in one call of four.
#include <cstdio>
#include <stdexcept>
#include <string>

namespace shop
{
__attribute__((noinline)) size_t may_throw(long number)
{
    std::string cleaned_up(100, 'x');
    if (number % 4 == 0)
        throw std::runtime_error(cleaned_up);
    return cleaned_up.find('y', static_cast<size_t>(number));
}
} // namespace shop

int main()
{
    long caught = 0;
    for (long i = 0; i < 1000; i++) {
        try {
            caught += shop::may_throw(i) == 0;
        } catch (const std::exception &) {
            caught++;
        }
    }
    std::printf("%ld\n", caught);
}
