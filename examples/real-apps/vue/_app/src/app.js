import ElementPlus from "element-plus";
import "element-plus/dist/index.css";
import { createApp } from "vue";
import { api, session } from "./api.js";
import { Delivery, Documents, Review, Role, Store } from "./forms.js";
import { Products } from "./products.js";

const PAGES = { "/deliveries": Delivery, "/reviews": Review, "/documents": Documents, "/roles": Role, "/stores": Store };

const App = {
  data: () => ({ session, path: location.pathname, login: { username: "", password: "" } }),
  computed: {
    page() {
      return PAGES[this.path] ?? Products;
    },
  },
  mounted() {
    addEventListener("popstate", () => (this.path = location.pathname));
  },
  methods: {
    /** @param {string} path */
    go(path) {
      history.pushState(null, "", path);
      this.path = path;
    },
    async logIn() {
      Object.assign(session, await api("POST", "session", this.login));
    },
  },
  template: `
    <el-main v-if="!session.csrf">
      <h1>Shop admin</h1>
      <el-form :model="login" label-width="auto" @submit.prevent="logIn">
        <el-form-item label="Username"><el-input v-model="login.username" /></el-form-item>
        <el-form-item label="Password"><el-input v-model="login.password" type="password" show-password /></el-form-item>
        <el-button type="primary" native-type="submit">Log in</el-button>
      </el-form>
    </el-main>
    <template v-else>
      <el-menu mode="horizontal" :default-active="path" :ellipsis="false" @select="go">
        <el-menu-item index="/products">Products</el-menu-item>
        <el-menu-item index="/deliveries">Deliveries</el-menu-item>
        <el-menu-item index="/reviews">Reviews</el-menu-item>
        <el-sub-menu index="admin">
          <template #title>Admin</template>
          <el-menu-item index="/stores">Stores</el-menu-item>
          <el-menu-item index="/documents">Documents</el-menu-item>
          <el-sub-menu index="access">
            <template #title>Access</template>
            <el-menu-item index="/roles">Roles</el-menu-item>
          </el-sub-menu>
        </el-sub-menu>
      </el-menu>
      <el-main><component :is="page" /></el-main>
    </template>`,
};

fetch("/api/session").then(async (response) => {
  if (response.ok) Object.assign(session, await response.json());
  createApp(App).use(ElementPlus).mount("#app");
});
